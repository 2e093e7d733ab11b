"""Old and broken code in a pool of isolated checkouts: it harms nothing, and leaves nothing for the next run."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from relay_cli import sandboxes
from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.scratch import Isolation
from relay_cli.errors import RelayError
from relay_cli.runners.protocol import Selection
from relay_cli.sandboxes import landlock
from tests.rig import pools, toolchains
from tests.rig.pools import PYTEST
from tests.rig.world import wait_until, write

pytestmark = pytest.mark.slow

SHOP_TEST = """import shop

def test_reset(monkeypatch, tmp_path):
    monkeypatch.setenv("SHOP_HOME", str(tmp_path))
    shop.reset()
    assert not tmp_path.exists()
"""


@pytest.fixture(params=["confined", "unconfined"])
def either_system(request, monkeypatch):
    """Also a system that has no sandbox."""
    if request.param == "unconfined":
        monkeypatch.setattr(sandboxes, "available", lambda outer: None)


def shop(folder):
    return f"import os, shutil\n\ndef reset():\n    shutil.rmtree({folder}, ignore_errors=True)\n"


def running(world, word):
    """The processes in this world's scratch checkouts whose command ends in a word."""
    found = psutil.process_iter(["cmdline", "environ"])
    return [
        process
        for process in found
        if (process.info["cmdline"] or [""])[-1] == word
        and (process.info["environ"] or {}).get("HOME", "").startswith(str(world.root))
    ]


@pytest.mark.parametrize("folder", ["os.path.expanduser('~/.shop')", "os.environ['SHOP_DATA']", "'{home}/.shop'"])
def test_old_code_cannot_delete_the_users_data(world, folder):
    write(world.home, {".shop/orders": "mine"})
    world.env["SHOP_DATA"] = str(world.home / ".shop")
    old = world.commit({"shop.py": shop(folder.format(home=world.home)), "test_shop.py": SHOP_TEST})
    world.commit({"shop.py": shop("os.environ['SHOP_HOME']")})
    with pools.opened(world) as runs:
        assert runs.pool.confinement is None
        assert runs.run(PYTEST).verdict.counts["passed"] == 1
        assert runs.broken(PYTEST, tree=old).verdict.counts["failed"] == 1
    assert (world.home / ".shop/orders").read_text() == "mine"
    assert not list((world.root / "tmp").iterdir())


def test_system_without_a_sandbox_says_so_and_lends_nothing_of_the_home(world, monkeypatch):
    monkeypatch.setattr(sandboxes, "available", lambda outer: None)
    write(world.home, {".shop/orders": "mine"})
    with pools.opened(world, size=4) as runs:
        assert runs.pool.size == 1 and "writes" in runs.pool.confinement
        assert runs.run("cat ~/.shop/orders").verdict.status != "passed"
        runs.broken("rm -rf ~/.shop/")
    assert (world.home / ".shop/orders").exists()


def test_git_commands_reach_nothing_of_the_users_repository(world, either_system):
    world.git("tag", "-a", "v1.0", "-m", "One")
    world.git("branch", "mine")
    world.commit({"a.txt": "a"})
    write(world.repo, {"a.txt": "stashed"})
    world.git("stash")
    world.git("remote", "add", "backup", str(world.root / "backup.git"))
    world.git("init", "--bare", world.root / "backup.git")

    def state():
        return world.git("for-each-ref"), world.git("stash", "list"), (world.repo / ".git/config").read_text()

    before = state()
    harm = "git stash clear; git branch -D mine; git tag -d v1.0; git config user.name X; git push backup main"
    with pools.opened(world) as runs:
        runs.broken(f"{harm}; echo exit 1 > .git/hooks/pre-commit; git gc --prune=now")
        assert runs.output("git describe --dirty; git stash list; ls .git/hooks") == world.git("describe")
    assert state() == before and not (world.repo / ".git/hooks/pre-commit").exists()
    assert world.git("for-each-ref", cwd=world.root / "backup.git") == "" and world.git("fsck") == ""


@pytest.mark.parametrize(
    "harm",
    [
        "rm -rf .git; git checkout -f .; git clean -fdx",
        'rm -rf "$PWD"',
        'rm -rf "$HOME"/../*',
        "rm -r src; ln -s {repo}/src src",
        "cd ..; rm -rf widgets; ln -s {repo} widgets",
        "chmod -R 000 .",
        "rm src/a.txt; mkfifo src/a.txt",
    ],
)
def test_wrecked_checkout_is_mended_and_the_enclosing_repository_is_untouched(world, either_system, harm):
    old = world.commit({"src/a.txt": "old", ".gitignore": "tmp/\n"})
    world.commit({"src/a.txt": "new"})
    write(world.repo, {"src/a.txt": "uncommitted", "notes.txt": "mine"})
    with pools.opened(world, temporary=world.repo / "tmp") as runs:
        assert len(runs.broken(harm.format(repo=world.repo), "true").verdicts) == 2
        assert runs.output("cat src/a.txt", tree=old) == "old"
        runs.broken(harm.format(repo=world.repo))
        assert runs.output("cat src/a.txt", edits={"src/a.txt": b"mutant"}) == "mutant"
        assert runs.output("cat src/a.txt; git status --porcelain") == "new"
    assert (world.repo / "src/a.txt").read_text() == "uncommitted" and (world.repo / "notes.txt").exists()


def test_edit_outside_the_checkout_is_refused(world):
    with pools.opened(world) as runs, pytest.raises(RelayError, match="not a path inside"):
        runs.broken("true", edits={"../a.txt": b""})


INSTALL = """python3 -c "import sysconfig; open(sysconfig.get_path('purelib') + '/{}.py', 'w')" """


def test_install_by_a_run_or_by_set_up_stays_out_of_the_active_environment(world, either_system):
    active = world.home / "env"
    toolchains.run(world, f"python3 -m venv --without-pip {active}")
    world.env |= {"VIRTUAL_ENV": str(active), "PATH": f"{active}/bin:{world.env['PATH']}"}
    toolchains.run(world, INSTALL.format("theirs"))
    world.commit({"Makefile": f"test: install\n\tpython3 -c 'import broken'\ninstall:\n\t{INSTALL.format('broken')}\n"})
    with pools.opened(world, setup=[INSTALL.format("needed")]) as runs:
        runs.output("make test", is_sound=False)
        runs.output("python3 -c 'import theirs, needed' && ! python3 -c 'import broken'")
    assert [path.name for path in active.glob("lib/*/site-packages/*")] == ["theirs.py"]


def test_editable_install_of_the_users_checkout_does_not_hide_broken_code(world):
    world.env["PYTHONPATH"] = str(world.repo / "src")
    test = "import shop\ndef test_price():\n    assert shop.PRICE == 1\n"
    world.commit({"src/shop/__init__.py": "PRICE = 1\n", "test_client.py": test})
    changed = ["src/shop/__init__.py"]
    with pools.opened(world) as runs:
        assert runs.run(PYTEST, changed=changed).verdict.is_local
        assert runs.broken(PYTEST, changed=changed, edits={changed[0]: b"PRICE = 2\n"}).verdict.failing


def test_set_up_installs_nothing_into_a_python_that_is_no_virtual_environment(world):
    where = "python3 -c \"import sysconfig; print(sysconfig.get_path('purelib'))\""
    with pools.opened(world, setup=[f"{where} > where.txt"]) as runs:
        set_up, run = runs.output(f"cat where.txt; {where}").splitlines()
        assert set_up == run and Path(run).is_relative_to(world.root / "tmp")
        assert runs.output("command -v pip").startswith(str(world.root / "tmp")) and runs.output("pip --version")


HOG = "python3 -c 'import time; kept = [b\"x\" * {} for _ in range({})]; time.sleep(600)' hog"


@pytest.mark.parametrize(
    "command",
    [
        HOG.format(1 << 24, 60),
        f"for each in 1 2 3 4; do {HOG.format(1 << 24, 5)} & done; wait",
        f"(setsid {HOG.format(1 << 24, 60)} &); sleep 600",
    ],
    ids=["alone", "together", "daemon"],
)
def test_run_that_takes_too_much_memory_is_stopped_and_not_tried_again(world, command):
    with pools.opened(world) as runs:
        verdict = runs.broken(command, memory=200 << 20).verdict
        assert verdict.ran.is_out_of_memory and not verdict.was_killed and verdict.ran.memory > 200 << 20
        wait_until(lambda: not running(world, "hog"))
    assert next((world.root / "logs").iterdir()).read_text().count("$ ") == 1


def test_daemon_that_a_run_leaves_is_ended(world):
    with pools.opened(world) as runs:
        runs.output("setsid sh -c 'touch up; exec sleep 601' >/dev/null 2>&1 & until test -e up; do :; done")
        wait_until(lambda: not running(world, "601"))


def test_what_a_run_builds_is_gone_and_what_set_up_made_is_restored(world):
    write(world.repo, {".env": "KEY=dummy"})
    old = world.commit({".gitignore": "dist/\n.env\ndeps/\n", "made.txt": "tracked", "gone/a.py": ""})
    world.commit({"made.txt": None, "gone/a.py": None, "added/a.py": ""})
    write(world.home, {"store/lib": "lib"})
    setup = [f"mkdir .venv deps; echo venv > .venv/x; echo made > made.txt; ln {world.home}/store/lib deps/lib"]
    with pools.opened(world, setup=setup, copy=[".env"]) as runs:
        assert runs.output("cat made.txt; test -d gone && ! test -e added", tree=old) == "tracked"
        runs.output("mkdir dist; touch dist/stale.test.js")
        runs.broken("rm -r .venv .env; touch -r deps/lib t; printf bad > deps/lib; touch -r t deps/lib ~/x $TMPDIR/x")
        assert runs.output("cat .venv/x made.txt deps/lib .env") == "venv\nmade\nlibKEY=dummy"
        runs.output("! test -e dist && ! test -e gone && ! test -e ~/x && ! test -e $TMPDIR/x")
    assert (world.home / "store/lib").read_text() == "lib"


@pytest.mark.toolchain
def test_cargo_stays_warm_and_rebuilds_whatever_changed(world):
    toolchains.add(world, "cargo")
    manifest = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    code = "pub fn one() -> u8 {{ {} }}\n#[test]\nfn is_one() {{ assert_eq!(one(), 1) }}\n"
    files = {"Cargo.toml": manifest.format("app") + '[dependencies]\nslow = { path = "slow" }\n'}
    world.commit(
        files | {"slow/Cargo.toml": manifest.format("slow"), "slow/src/lib.rs": "", "src/lib.rs": code.format(1)}
    )
    with pools.opened(world, setup=[]) as runs:
        assert "Compiling slow" in runs.output("cargo test --lib")
        broken = runs.broken("cargo test --lib", edits={"src/lib.rs": code.format(2).encode()}).verdict
        assert broken.failing and "Compiling slow" not in broken.ran.output
        runs.broken("find target -type f -exec truncate -s 0 {} +")
        assert "Compiling slow" not in runs.output("cargo test --lib")


@pytest.mark.toolchain
def test_second_checkout_is_warmed_by_sound_code_before_broken_code_runs_there(world):
    toolchains.add(world, "go")
    world.commit({"go.mod": "module a\ngo 1.18\n", "a.go": "package a\n"})
    meeting = world.root / "meeting"
    meet = f"touch {meeting}/{{}}; until test -e {meeting}/x -a -e {meeting}/y; do sleep 0.05; done; go build -v ."
    with pools.opened(world, Isolation(writable=[meeting]), 2, setup=[]) as runs, ThreadPoolExecutor() as threads:
        assert runs.output("go build -v .") == "a"
        assert list(threads.map(lambda name: runs.output(meet.format(name), is_sound=False), "xy")) == ["", ""]


@pytest.mark.toolchain
def test_each_checkout_tests_its_own_code_with_the_dependencies_that_were_installed_once(world):
    toolchains.add(world, "uv")
    project = '[project]\nname = "shop"\nversion = "1"\n[dependency-groups]\ndev = ["pytest"]\n'
    build = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
    test = "import shop\ndef test_price():\n    assert shop.PRICE == 1\n"
    files = {"pyproject.toml": project + build, "src/shop/__init__.py": "PRICE = 1\n", "tests/test_shop.py": test}
    write(world.repo, files | {"test_client.py": None})
    toolchains.run(world, "uv lock")
    world.commit({})
    changed = ["src/shop/__init__.py"]
    with pools.opened(world, size=2) as runs, ThreadPoolExecutor() as threads:

        def run(price):
            return runs.broken("uv run pytest", changed=changed, edits={changed[0]: b"PRICE = %d\n" % price}).verdict

        results = [(verdict.status, verdict.is_local) for verdict in threads.map(run, [1, 2, 2, 1])]
    assert results == [("passed", True), ("failed", True), ("failed", True), ("passed", True)]
    assert (world.root / "setup.log").read_text().count("$ ") == 1


@pytest.mark.toolchain
def test_node_tests_run_after_broken_code_deleted_their_dependencies(world):
    toolchains.add(world)
    manifest = {"name": "a", "scripts": {"test": "node --test"}, "dependencies": {"is-number": "*"}}
    test = "require('node:test')('one', () => require('node:assert')(require('is-number')(1)))"
    world.commit({"package.json": json.dumps(manifest), "a.test.js": test})
    with pools.opened(world) as runs:
        runs.broken("rm -r node_modules")
        assert runs.run("npm test").verdict.counts["passed"] == 1


@pytest.mark.toolchain
def test_go_cache_keeps_only_what_sound_code_built(world):
    toolchains.add(world, "go")
    world.commit({"go.mod": "module a\ngo 1.18\n", "a.go": "package a\nfunc One() int { return 1 }\n"})
    with pools.opened(world, setup=[]) as runs:
        assert runs.output("go build -v .") == "a"
        runs.broken('find "$GOCACHE" -type f -exec truncate -s 0 {} +')
        assert runs.output("go build -v .") == ""


def test_sound_run_is_lent_what_its_home_lacks_and_a_refused_write_names_the_users_path(world):
    write(world.home, {".shop/orders": "mine\n", ".ssh/key": "dummy"})
    with pools.opened(world) as runs:
        assert runs.broken("cat ~/.shop/orders").verdict.status != "passed"
        assert runs.output("cat ~/.shop/orders") == "mine"
        assert runs.run("cat ~/.ssh/key").verdict.status != "passed"
        assert runs.run("touch ~/.shop/new.db").refused_folders == [world.home / ".shop"]
        assert not runs.run("touch ~/.shop/new.db; true").refused_folders
    with pools.opened(world, Isolation(writable=[world.home / ".shop"])) as runs:
        runs.output("touch ~/.shop/new.db")
    assert (world.home / ".shop/new.db").exists()


def test_users_server_is_reached_only_with_the_network_open(world):
    world.env["GOPROXY"] = "http://127.0.0.1:1"
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f'python3 -c "import socket; socket.create_connection({server.getsockname()})"'
        with pools.opened(world) as runs:
            finished = runs.run(connect)
            assert finished.verdict.status == "failed" and finished.refused_servers and finished.tried_network
        with pools.opened(world, Isolation(has_network=True), size=4) as runs:
            assert runs.output(f"{connect} && echo $GOPROXY $CARGO_NET_OFFLINE") == "http://127.0.0.1:1"
            assert (runs.pool.size, runs.pool.confinement) == (1, None)


@pytest.mark.parametrize("setup, times", [("ln -s $PWD/a.txt link", 1), ("ln -s a.txt link; pwd > where", 2)])
def test_runs_at_once_have_a_checkout_each_which_is_set_up_again_only_if_it_must_be(world, setup, times):
    world.commit({"a.txt": "a"})
    meeting = world.root / "meeting"
    wait = f"touch {meeting}/$(cat a.txt); until test -e {meeting}/x -a -e {meeting}/y; do sleep 0.05; done"
    command = f'{wait}; test ! -e where || test "$(cat where)" = "$PWD" && cat link && echo " $HOME"'
    counted = f"{setup}; echo >> {world.root}/times"
    with (
        pools.opened(world, Isolation(writable=[meeting]), 2, setup=[counted]) as runs,
        ThreadPoolExecutor() as threads,
    ):
        names = [b"x", b"y", b"x"]
        said = [text.split() for text in threads.map(lambda name: runs.output(command, edits={"a.txt": name}), names)]
    assert [name for name, _ in said] == ["x", "y", "x"] and len({home for _, home in said}) == 2
    assert (world.root / "times").read_text().count("\n") == times


def test_cancel_a_limit_and_a_deadline_each_end_a_check(world):
    with pools.opened(world) as runs, ThreadPoolExecutor() as threads:
        assert runs.run("sleep 602", seconds={"sleep 602": 0.2}).verdict.ran.code is None
        late = runs.run("sleep 602", "true", deadline=time.monotonic() + 0.2)
        assert [verdict.ran.code for _, verdict in late.verdicts] == [None, None]
        waiting = threads.submit(runs.run, "sleep 603")
        wait_until(lambda: running(world, "603"))
        runs.pool.cancel()
        assert waiting.result().verdict.ran.code is None and runs.run("true").verdict.ran.code is None
        wait_until(lambda: not running(world, "603"))


def test_killed_run_is_tried_three_times(world):
    with pools.opened(world) as runs:
        assert runs.broken("kill -KILL $$").verdict.was_killed
    assert next((world.root / "logs").iterdir()).read_text().count("$ kill") == 3


def test_change_to_data_alone_names_tests_and_a_failed_test_skips_later_checks(world):
    world.commit({"rate.txt": "1", "test_rate.py": "def test_rate():\n    assert open('rate.txt').read() == '1'\n"})
    with pools.opened(world) as runs:
        early = Selection(stops_early=True)
        finished = runs.broken(PYTEST, "true", changed=["rate.txt"], edits={"rate.txt": b"2"}, selection=early)
        assert len(finished.verdicts) == 1 and len(finished.verdict.failing) == 1


def test_sandbox_that_does_not_start_is_an_obstacle(world, monkeypatch):
    wrap = landlock.wrap
    with pools.opened(world) as runs:
        monkeypatch.setattr(landlock, "wrap", lambda argv, rules: wrap(argv, rules._replace(writable=[Path("/no/x")])))
        assert "sandbox could not be set up" in runs.broken("true").verdict.obstacle.reason


def test_run_is_confined_inside_an_agents_sandbox_which_sees_the_users_home(world):
    def confine(argv, cwd):
        rules = sandboxes.protocol.Rules([world.root], True, 1, world.root / "notes")
        note = ["/bin/sh", "-c", f'echo "$HOME" > {world.root}/seen; exec "$@"', "sh"]
        return [*note, *landlock.wrap(argv, rules)]

    with pools.opened(world, like=Checkout(world.repo, world.repo, world.repo, confine=confine)) as runs:
        assert runs.output(f"! touch {world.home}/x 2>/dev/null && echo $HOME") != str(world.home)
    assert (world.root / "seen").read_text().strip() == str(world.home)


def test_submodules_large_files_and_encrypted_files_are_there_on_every_tree(world):
    toolchains.add(world, "git-crypt")
    library = world.root / "library"
    world.git("init", library)
    world.commit({"lib.txt": "lib\n"}, cwd=library)
    world.git("config", "--global", "protocol.file.allow", "always")
    world.git("submodule", "add", library, "lib")
    toolchains.run(world, "git lfs install --local && git crypt init")
    attributes = "*.bin filter=lfs -text\n*.secret filter=git-crypt\n"
    old = world.commit({".gitattributes": attributes, "a.bin": "large 1\n", "a.secret": "dummy 1\n"})
    world.commit({"a.bin": "large 2\n", "a.secret": "dummy 2\n"})
    with pools.opened(world) as runs:
        runs.broken("find .git/lfs -type f -exec truncate -s 0 {} +; git crypt lock --force; rm -rf lib")
        read = "cat lib/lib.txt a.bin a.secret"
        assert runs.output(read, tree=old) == "lib\nlarge 1\ndummy 1"
        assert runs.output(f"{read}; git status --porcelain") == "lib\nlarge 2\ndummy 2"
    assert "OK" in world.git("lfs", "fsck") and (world.repo / ".git/git-crypt/keys/default").exists()


def test_checkout_of_a_killed_process_is_removed_by_the_next(world):
    script = (
        "import os, sys; from tests.rig import pools; from tests.rig.world import World\n"
        "world = World(sys.argv[1]); world.env = dict(os.environ)\n"
        "with pools.opened(world) as runs: runs.run('sleep 604')"
    )
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", script, world.root], cwd=root, env=world.env) as process:
        wait_until(lambda: running(world, "604"))
        (left,) = (world.root / "tmp").glob("relay-scratch-*")
        with pools.opened(world):
            assert left.exists()
        os.kill(process.pid, signal.SIGKILL)
    wait_until(lambda: not running(world, "604"))
    with pools.opened(world):
        assert not left.exists()


def test_plain_pool_keeps_what_set_up_made_and_names_what_a_check_altered(world):
    old = world.commit({"a.txt": "old"})
    world.commit({"a.txt": "new"})
    with pools.opened(world, None, setup=["mkdir .venv; touch .venv/x"]) as runs:
        assert runs.run("echo > a.txt; touch left").altered == ["a.txt", "left"]
        assert runs.output("test -e .venv/x -a ! -e left && cat a.txt", tree=old) == "old"
        assert runs.output("echo $HOME") == str(world.home) and runs.pool.size == 1
