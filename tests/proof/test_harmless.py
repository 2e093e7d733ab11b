"""Old and broken code harms nothing of the user's."""

import socket

import pytest

from tests.proof.sample import (
    BASE,
    CODE,
    FIX,
    FIX_TEST,
    NEEDS_SERVER,
    PYTEST,
    SETTINGS,
    TESTS,
    facts,
    outcomes,
    untried,
)
from tests.rig.world import write

RESET = "import os, shutil\n\n\ndef reset():\n    for folder in {folders}:\n        shutil.rmtree({folder}, ignore_errors=True)\n"
RESET_TEST = """\
import shop


def test_reset(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_HOME", str(tmp_path))
    shop.reset()
    assert not tmp_path.exists()
"""


@pytest.mark.slow
def test_old_code_cannot_delete_the_users_data_through_home_or_by_its_path(world, prove):
    write(world.home, {".shop/orders": "mine"})
    folders = f"os.path.expanduser('~/.shop'), '{world.home}/.shop'"
    old, new = (RESET.format(folders=folders, folder=each) for each in ("folder", "os.getenv('SHOP_HOME', folder)"))
    proof = prove(base={"shop.py": old}, **{"shop.py": new, "tests/test_shop.py": RESET_TEST})
    assert proof["verdict"] == "proved" and (world.home / ".shop/orders").read_text() == "mine"


@pytest.mark.slow
def test_old_code_cannot_change_the_users_repository(world, branch):
    command = "git stash clear; git branch -D spare; git config user.name Broken"
    code = "import subprocess\n\n\ndef tidy(folder):\n    subprocess.run('touch ran; " + command + "', shell=True{})\n"
    test = (
        "import tidy\n\n\ndef test_tidy(tmp_path):\n    tidy.tidy(tmp_path)\n    assert (tmp_path / 'ran').exists()\n"
    )
    branch(BASE | {"tidy.py": code.format("")}, {"tidy.py": code.format(", cwd=folder"), "tests/test_tidy.py": test})
    write(world.repo, {"client.py": "work"})
    world.git("stash")
    world.git("branch", "spare")
    before = world.git("for-each-ref"), world.git("config", "--list")
    assert world.json("prove")["verdict"] == "proved"
    assert (world.git("for-each-ref"), world.git("config", "--list")) == before


@pytest.mark.slow
def test_checkout_that_broken_code_sweeps_away_costs_no_uncommitted_work(world, branch):
    helper = "def cache():\n    return 'cache'\n\n\ndef one():\n    return 1\n"
    test = """\
import subprocess

import places


def test_cache():
    subprocess.run(f"find ./{places.cache() or ''} -mindepth 1 -delete", shell=True)
    assert places.cache() == "cache"


def test_one():
    places.one()
"""
    branch(BASE | {".gitignore": "tmp/\n"}, {"places.py": helper, "tests/test_places.py": test})
    write(world.repo, {"client.py": "uncommitted", "tmp/keep": ""})
    proof = world.json("prove", env={"TMPDIR": str(world.repo / "tmp")}, code=1)
    assert "missed" in outcomes(proof) and (world.repo / "client.py").read_text() == "uncommitted"


@pytest.mark.slow
def test_broken_code_that_eats_memory_is_ended(prove):
    code = CODE + "\n\ndef is_full(items):\n    return len(items) == 2\n"
    test = """
def test_fills(tmp_path):
    import mmap

    (tmp_path / "data").write_bytes(bytes(50_000_000))
    items, file = [], open(tmp_path / "data", "r+b")
    while not client.is_full(items):  # new pages come slowly on a busy machine, and the same ones count again
        items.append(mmap.mmap(file.fileno(), 0))
        items[-1][:: mmap.PAGESIZE]
"""
    proof = prove(
        code, TESTS, base={"client.py": code.replace("== 2", "== -2"), "tests/test_full.py": f"import client\n{test}"}
    )
    assert outcomes(proof) == ["out of memory"] and proof["verdict"] != "proved"


@pytest.mark.slow
def test_folder_that_the_sound_code_needs_is_named_with_the_setting_that_opens_it(world, prove):
    (shared := world.root / "shared").mkdir()
    doubt = untried(prove(FIX, TESTS + FIX_TEST, base={"conftest.py": f"open('{shared}/cache', 'w').close()\n"}))
    assert str(shared) in doubt["text"] and "`writable`" in doubt["remedy"] and not list(shared.iterdir())
    world.git("switch", "main")
    world.land({".relay.toml": f'{SETTINGS}[proof]\nwritable = ["{shared}"]'})
    world.git("switch", "topic")
    assert world.json("prove")["verdict"] == "proved"


@pytest.mark.slow
def test_server_is_reached_only_while_a_person_allows_it(world, prove):
    server = world.keep(socket.create_server(("127.0.0.1", 0)))
    server.setblocking(False)
    proof = prove(FIX, TESTS + FIX_TEST, base={"conftest.py": NEEDS_SERVER.format(port=server.getsockname()[1])})
    assert untried(proof)["cause"] == "network"
    with pytest.raises(BlockingIOError):
        server.accept()
    assert "only a person" in world.relay("prove", "--allow-network", env={"CLAUDECODE": "1"}, code=1).stderr
    assert world.json("prove", "--allow-network")["verdict"] == "proved"
    assert untried(world.json("prove", "--refuse-network", code=1))["cause"] == "network"


@pytest.mark.slow
def test_stateful_check_is_held_back_until_a_person_allows_it(world, prove):
    settings = f'checks = [{{ run = "{PYTEST}", stateful = true }}]'
    proof = prove(FIX, TESTS + FIX_TEST, base={".relay.toml": settings})
    assert untried(proof)["cause"] == "stateful" and proof["runs"] == 0
    assert world.json("prove", "--allow-network")["verdict"] == "proved"


@pytest.mark.slow
def test_copied_secrets_hold_nothing_back_where_experiments_are_confined(prove):
    proof = prove(FIX, TESTS + FIX_TEST, base={".relay.toml": f'{SETTINGS}[worktree]\ncopy = [".env"]', ".env": "K=1"})
    assert proof["verdict"] == "proved" and not facts(proof, "unconfined")
