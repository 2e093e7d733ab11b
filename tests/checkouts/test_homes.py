"""A run's own home: what it hides, and that real toolchains work from it, confined and with no network."""

import hashlib
import json
import os
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from relay_cli import sandboxes
from relay_cli.checkouts import homes
from relay_cli.sandboxes import refusals
from relay_cli.sandboxes.protocol import Rules
from tests.rig import toolchains
from tests.rig.world import write


def private(world, *ecosystems):
    holder = Path(tempfile.mkdtemp(prefix="a run", dir=world.root))
    for name in ("home", "tmp"):
        (holder / name).mkdir()
    changed = world.env | homes.make(holder / "home", holder / "tmp", world.env, ecosystems)
    return holder / "home", {name: value for name, value in changed.items() if value is not None}


def confined(world, command, *ecosystems):
    home, env = private(world, *ecosystems)
    rules = Rules([home.parent, world.repo], False, 1, world.root / "notes")
    argv = sandboxes.available().wrap(["/bin/sh", "-c", command], rules)
    done = subprocess.run(argv, cwd=world.repo, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout
    assert not refusals.tried_network(rules.notes)
    return done.stdout


def test_no_variable_leads_to_the_real_home_or_session(world):
    write(world.home, {"jdk/bin/java": ""})
    gone = ("XDG_DATA_HOME", "SSH_AUTH_SOCK", "TMUX", "RELAY_HOME", "GIT_CONFIG_GLOBAL", "GIT_DIR", "npm_config_cache")
    kept = {"JAVA_HOME": f"{world.home}/jdk", "PYTHONPATH": f"{world.home}/lib", "RELAY_PORT": "4000"}
    world.env |= dict.fromkeys(gone, str(world.root / "else")) | kept | {"SHOP_HOME": f"{world.home}/.shop"}
    home, env = private(world)
    assert not env.keys() & gone and kept.items() <= env.items()
    assert (env["HOME"], env["SHOP_HOME"], env["TMPDIR"]) == (str(home), f"{home}/.shop", f"{home.parent}/tmp")


def test_git_knows_only_who_the_user_is(world):
    world.git("config", "--global", "user.name", 'Zoë "Z" \\ #1')
    assert confined(world, "git config --global --list").splitlines() == [
        'user.name=Zoë "Z" \\ #1',
        "user.email=test@example.com",
        "init.defaultbranch=main",
    ]


def test_toolchains_are_there_but_no_credentials_or_data(world):
    tools = [".pyenv/versions/3/x", ".tool/lib/x", ".local/bin/x", ".cargo/bin/x", ".cache/ms-playwright/c/x"]
    hidden = [".cargo/credentials.toml", ".tool/auth.json", ".local/share/shop/db", ".ssh/id", ".npmrc", ".shop/db"]
    write(world.home, dict.fromkeys(tools + hidden, "x") | {".cargo/config.toml": '[registry]\ntoken = "x"\n'})
    write(world.root, {"data/uv/python/3/x": "x"})
    world.env["XDG_DATA_HOME"] = str(world.root / "data")
    world.env["PATH"] += "".join(f":{world.home}/{name}/bin" for name in (".tool", ".local", ".cargo"))
    home, _ = private(world)
    assert [name for name in tools + hidden if (home / name).exists()] == tools
    assert (home / ".local/share/uv/python/3/x").exists() and (
        home / ".cargo/config.toml"
    ).read_text() == "[registry]\n"


def test_what_a_failed_run_missed_is_lent_once(world):
    names = [".config/my shop/a b.ini", ".fonts/a.ttf", ".config/other/x", ".ssh/id", ".shop/db"]
    write(world.home, dict.fromkeys(names, "x"))
    home, _ = private(world)
    output = f"open {home}/{names[0]}: no such file\nno '{home}/.ssh/id', {home}/.shop/none, {home}/../home or {home}/{names[1]}."
    assert homes.lend_missing(home, world.home, output) == [".config/my shop", ".fonts"]
    assert [name for name in names if (home / name).exists()] == names[:2]
    assert homes.lend_missing(home, world.home, output) == []


@pytest.mark.toolchain
@pytest.mark.parametrize(
    ("tool", "prepare", "command"),
    [("uv", "uv sync", "uv run pytest"), ("poetry", "poetry install", "poetry run pytest")],
)
def test_python_tests_run_in_a_prepared_checkout(world, tool, prepare, command):
    registry = toolchains.add(world, tool)
    project = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["pytest"]\n'
    project += "[tool.poetry]\npackage-mode = false\n" + toolchains.poetry_source(registry)
    write(world.repo, {"pyproject.toml": project, "test_client.py": "def test_it(tmp_path): pass\n"})
    toolchains.run(world, prepare)
    assert "1 passed" in confined(world, command, "python")


@pytest.mark.toolchain
@pytest.mark.parametrize("tool", ["npm", "pnpm"])
def test_node_tests_run_in_a_prepared_checkout(world, tool):
    toolchains.add(world, "pnpm")
    test = "const s = require('http').createServer((_, r) => r.end('served')).listen(0, async () => { console.log(await (await fetch(`http://localhost:${s.address().port}`)).text()); process.exit(+!require('is-number')(1)) })"
    package = {"scripts": {"test": "node test.js"}, "dependencies": {"is-number": "*"}}
    write(world.repo, {"package.json": json.dumps(package), "test.js": test})
    toolchains.run(world, f"{tool} install")
    assert "served" in confined(world, f"{tool} test", "node")


@pytest.mark.toolchain
def test_go_compiles_only_what_changed(world):
    toolchains.add(world, "go")
    source = "package shop\n\nconst Price = {}\n"
    files = {"go.mod": "module shop\n", "warm/a.go": source.format(1), "changed/a.go": source.format(2)}
    write(world.repo, files)
    toolchains.run(world, "go build ./...")
    write(world.repo, {"changed/a.go": source.format(3)})
    before = sorted((world.home / ".cache").rglob("*"))
    assert confined(world, "go build -v ./... && go clean -cache", "go") == "shop/changed\n"
    assert sorted((world.home / ".cache").rglob("*")) == before
    assert not (private(world)[0] / homes.BUILD_CACHES[0]).exists()


@pytest.mark.toolchain
def test_cargo_builds_from_the_users_registry(world):
    toolchains.add(world, "cargo")
    world.env["CARGO_NET_OFFLINE"] = "false"
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    write(world.root, {"dep/Cargo.toml": manifest.format("price"), "dep/src/lib.rs": "pub const ONE: u8 = 1;"})
    with tarfile.open(world.root / "price.crate", "w:gz") as crate:
        crate.add(world.root / "dep", "price-1.0.0")
    digest = hashlib.sha256((world.root / "price.crate").read_bytes()).hexdigest()
    entry = {"name": "price", "vers": "1.0.0", "deps": [], "cksum": digest, "features": {}}
    index = world.root / "index"
    write(
        index,
        {"config.json": json.dumps({"dl": f"file://{world.root}/{{crate}}.crate"}), "pr/ic/price": json.dumps(entry)},
    )
    world.git("init", cwd=index)
    world.commit({}, cwd=index)
    mirror = f'[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = "file://{index}"\n'
    write(world.home, {".cargo/config.toml": f'{mirror}[build]\ntarget-dir = "{world.home}/target"\n'})
    write(
        world.repo,
        {
            "Cargo.toml": manifest.format("shop") + '[dependencies]\nprice = "1"\n',
            "src/lib.rs": "#[test] fn it() { assert_eq!(price::ONE, 1) }",
        },
    )
    toolchains.run(world, "cargo fetch")
    os.remove(world.root / "price.crate")
    assert "1 passed" in confined(world, "cargo test --lib", "cargo")
