"""Under Codex's sandbox a build can write its tool's cache, and nothing else of the tool's."""

import os
import subprocess

import pytest

from relay_cli import agents
from relay_cli.ecosystems import caches
from relay_cli.sessions import launches
from tests.rig import toolchains
from tests.rig.world import write


@pytest.mark.parametrize(
    ("program", "env", "files", "expected"),
    [
        ("other", {"CARGO_HOME": "~/c"}, {}, ""),
        ("npm", {"NPM_CONFIG_CACHE": "~/n"}, {}, "n"),
        ("npm", {}, {".npmrc": "\ufeff; cache=~/old\r\ncache = ~/n\r\n"}, "n"),
        ("npm", {"npm_config_cache": "~"}, {}, ""),
        ("npm", {"npm_config_cache": "~/bin"}, {}, ""),
        ("npm", {"npm_config_cache": "~/.local"}, {".local/bin/tool": ""}, ""),
        ("pnpm", {"PNPM_HOME": "~/p"}, {}, "p/store"),
        ("yarn", {"YARN_CACHE_FOLDER": "~/y"}, {}, "y .yarn/berry"),
        ("bun", {}, {}, ".bun/install/cache"),
        ("cargo", {"CARGO_HOME": "~/c"}, {}, "c/registry c/git"),
        ("go", {"GOPATH": "~/a:~/b"}, {}, "a/pkg/mod a/pkg/sumdb"),
        ("go", {"GOMODCACHE": "~/m", "GOCACHE": "off"}, {}, "m go/pkg/sumdb"),
        ("mvn", {}, {".m2/settings.xml": "<localRepository>${user.home}/r</localRepository>"}, "r .m2/wrapper"),
        (
            "mvn",
            {},
            {".m2/settings.xml": "<!--\n<localRepository>/r</localRepository>-->"},
            ".m2/repository .m2/wrapper",
        ),
        ("uv", {"UV_CACHE_DIR": "~/u"}, {}, "u"),
    ],
)
def test_caches_of_an_installed_tool(tmp_path, monkeypatch, program, env, files, expected):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(tmp_path, {f"bin/{program}": ""} | files)
    (tmp_path / "bin" / program).chmod(0o755)
    found = caches.folders(tmp_path, {"PATH": str(tmp_path / "bin")} | env)
    assert found == [tmp_path / name for name in expected.split()]


@pytest.mark.toolchain
def test_npm_and_cargo_fill_their_caches_in_the_sandbox(world, monkeypatch):
    toolchains.add(world, "cargo")
    crate = '[package]\nname = "{}"\nversion = "1.0.0"\n'.format
    world.land({"Cargo.toml": crate("dep"), "src/lib.rs": "", "package.json": '{"name": "dep", "version": "1.0.0"}'})
    app = world.root / "app"
    write(app, {"Cargo.toml": crate("app") + f'[dependencies]\ndep.git = "{world.repo.as_uri()}"\n', "src/lib.rs": ""})
    write(world.home, {".cargo/bin/tool": "", ".cargo/config.toml": ""})
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in (world.env | {"CARGO_NET_OFFLINE": "false"}).items():  # offline, it refuses a file: URL too
        monkeypatch.setenv(name, value)
    probe = f"""
        npm pack --offline {world.repo} >&2 && npm cache add ./dep-1.0.0.tgz && echo npm
        cargo fetch && echo cargo
        mkdir -p ~/.cache/relay/scratch && echo scratch
        for name in .cargo/bin/tool .cargo/config.toml .npmrc; do touch ~/$name && echo $name; done"""
    codex = agents.get("codex")
    argv = codex.confine(["sh", "-c", probe], launches.prepare("task", codex, app, "", {}))
    done = subprocess.run(argv, cwd=app, capture_output=True, text=True)
    assert done.stdout.split() == ["npm", "cargo", "scratch"], done.stderr
    assert list(world.home.glob(".npm/_cacache/*")) and list(world.home.glob(".cargo/git/db/*"))
