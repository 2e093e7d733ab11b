"""The report says only what was seen, of this very change."""

import re
import shutil
import signal

import pytest

from tests.proof.sample import BASE, CODE, FIX, FIX_TEST, REGRESSION, SETTINGS, TESTS, facts, kinds, outcomes
from tests.rig.world import wait_until, write


@pytest.mark.slow
def test_explanation_of_a_break_does_not_settle_another_branchs(world, prove):
    (doubt,) = prove(REGRESSION, TESTS.replace('"error"', '"bad"') + FIX_TEST)["doubts"]
    world.relay("prove", "--explain", doubt["id"], "Asked for")
    assert world.json("prove")["verdict"] == "explained"
    world.git("switch", "-c", "other", "main")
    world.commit(
        {"client.py": CODE.replace('"error"', '"no"'), "tests/test_client.py": TESTS.replace('"error"', '"no"')}
    )
    assert kinds(world.json("prove", code=1)) == ["breaks"]


@pytest.mark.slow
def test_explanation_of_an_unclean_run_does_not_settle_another_branchs(world, prove):
    (doubt,) = prove(REGRESSION)["doubts"]
    world.relay("prove", "--explain", doubt["id"], "Known")
    world.git("switch", "-c", "other", "main")
    world.commit({"client.py": CODE.replace('"error"', '"no"')})
    assert kinds(world.json("prove", code=1)) == ["unclean"]


@pytest.mark.slow
def test_skipped_test_is_tried_again_once_it_can_run(world, prove):
    skipped = FIX_TEST.replace("def ", "@pytest.mark.skipif(not os.getenv('READY'), reason='')\ndef ")
    first = prove(FIX, f"import os, pytest\n{TESTS}{skipped}")
    assert (
        kinds(first) == ["unproved", "untested", "untried"] and 0 < world.json("prove", code=1)["runs"] < first["runs"]
    )
    assert world.json("prove", env={"READY": "1"})["verdict"] == "proved"


def test_name_that_an_undone_line_lacks_catches_nothing(prove):
    old = f"import math\n\n{CODE}\n\ndef whole(number):\n    return math.floor(number)\n"
    new = f"{CODE}\n\ndef whole(number):\n    return int(number)\n"
    tests = f"{TESTS}\n\ndef test_whole():\n    assert client.whole(1.5) == 1\n"
    assert outcomes(prove(new, base={"client.py": old, "tests/test_client.py": tests})) == ["caught", "missed"]


@pytest.mark.slow
def test_old_test_file_that_never_loaded_is_not_said_to_pass(prove):
    base = {"tests/test_more.py": "from client import gone\n\n\ndef test_more():\n    assert gone\n"}
    proof = prove(FIX, TESTS + FIX_TEST, base=base, **{"tests/test_more.py": "def test_more():\n    assert 1\n"})
    assert not facts(proof, "old tests pass") and facts(proof, "not tried")[0]["cause"] == "not loaded"
    assert proof["verdict"] == "partly proved"


def functions(count):
    code = "".join(f"def f{n}():\n    return {n + 1}\n\n\n" for n in range(count))
    test = f"import many\n\n\ndef test_all():\n    assert all(getattr(many, f'f{{n}}')() == n + 1 for n in range({count}))\n"
    return {"many.py": code, "tests/test_many.py": test}


@pytest.mark.slow
def test_interrupted_proof_leaves_nothing_running_and_the_next_goes_on_from_there(world, branch):
    thread = "import threading, time\nthreading.Thread(target=time.sleep, args=[99], daemon=True).start()\n"
    branch(BASE | {"conftest.py": thread}, functions(12))  # so that each mutant takes a process
    (temporary := world.root / "tmp").mkdir()
    process = world.spawn("prove", env={"TMPDIR": str(temporary)})
    assert any(re.search("with (8|9|10) of", line) for line in process.stdout)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and not list(temporary.iterdir())
    wait_until(lambda: not world.processes())
    proof = world.json("prove")
    assert outcomes(proof) == ["caught"] * 12 and proof["runs"] < 12


@pytest.mark.slow
def test_many_files_start_few_git_processes(world, branch):
    many = {f"lib{n}.py": f"def f():\n    return {n}\n" for n in range(150)}
    branch(BASE | {".relay.toml": f"{SETTINGS}[proof]\nbudget = 30"}, many)
    (world.home / "bin/git").unlink()
    write(world.home, {"bin/git": f'#!/bin/sh\necho >> {world.root}/count\nexec {shutil.which("git")} "$@"\n'})
    (world.home / "bin/git").chmod(0o755)
    proof = world.json("prove", code=1)
    assert len(proof["lines"]) == 300 and len((world.root / "count").read_text()) < 150


@pytest.mark.parametrize(
    ("other", "verdict"),
    [("pytest.skip('Windows only')", "proved"), ("assert 1 == 2", "partly proved")],
)
@pytest.mark.slow
def test_test_that_tries_a_closed_port_on_purpose_holds_nothing_up(prove, other, verdict):
    tests = f"""import socket, pytest
{TESTS}
def test_closed():
    with socket.socket() as own, pytest.raises(OSError):
        own.bind(("127.0.0.1", 0))
        socket.create_connection(own.getsockname())

def test_other():
    {other}
"""
    assert prove(FIX, tests + FIX_TEST, base={"tests/test_client.py": tests})["verdict"] == verdict


@pytest.mark.slow
def test_test_that_skips_itself_after_another_file_is_not_switched_off_by_the_change(prove):
    lazy = "\n\ndef test_lazy():\n    if 'wave' in sys.modules:\n        pytest.skip('loaded')\n"
    tests = f"import sys, pytest\n{TESTS}{lazy}"
    base = {"tests/test_a.py": "def test_a():\n    import wave\n", "tests/test_client.py": tests}
    assert kinds(prove(tests=f"{tests}\n\ndef test_more():\n    assert client.label(200) == 'ok'\n", base=base)) == []


@pytest.mark.slow
def test_test_that_lists_a_folder_sees_nothing_that_an_earlier_run_compiled(prove):
    listing = "import os\n\n\ndef test_plugins():\n    assert os.listdir('plugins') == ['a.py']\n    import plugins.a\n"
    assert kinds(prove(FIX, base={"plugins/a.py": "", "tests/test_plugins.py": listing})) == ["unproved", "untested"]
