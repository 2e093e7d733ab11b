"""`relay compare` with real checkouts."""

import json
import signal
from contextlib import suppress

import psutil
import pytest

from tests.rig.world import wait_until, write

pytestmark = pytest.mark.slow

GUARDED = (
    "def discount(price, percent):\n    assert percent <= 100, 'percent'\n    return price - price * percent / 100\n"
)
LOOSE = "def discount(price, percent):\n    return price - price * percent / 100\n"


def is_sleep(process):
    with suppress(psutil.Error):
        return process.cmdline() == ["sleep", "600"]


def test_uncommitted_work_is_compared_in_checkouts_that_stay_warm_and_harm_nothing(world):
    def compare(*words, code, **options):
        return json.loads(world.relay("compare", "--json", "--", *words, code=code, **options).stdout)

    world.land({"shop.py": GUARDED})
    write(world.repo, {"shop.py": LOOSE})
    first = world.relay("compare", "--", "python3", "-c", "from shop import discount; print(discount(10, 150))", code=1)
    assert "AssertionError: percent" in first.stdout and "-5.0" in first.stdout and "They differ." in first.stdout
    assert "Making a clean checkout" in first.stderr
    assert f"Before is {world.git('rev-parse', 'origin/main')[:10]}" in first.stderr

    later = world.relay("compare", "--", f"pwd; echo $HOME; rm shop.py; touch {world.home}/escaped; true")
    assert "The same." in later.stdout and "Making" not in later.stderr
    assert not (world.home / "escaped").exists() and (world.repo / "shop.py").read_text() == LOOSE

    piped = compare("python3", "-", stdin="import shop; print(shop.discount(10, 50))", code=0)
    assert (piped["result"], piped["before"]["output"], piped["after"]["exit_code"]) == ("same", "5.0\n", 0)
    assert compare("python3", "-c", "import os; print(os.urandom(8).hex())", code=1)["result"] == "varies"
    assert "could start on neither side" in world.relay("compare", "--", "no-such-program", code=1).stderr
    assert "not a branch" in world.relay("compare", "--base", "nowhere", "--", "true", code=1).stderr
    assert "without ending" in world.relay("compare", "--timeout", "0.1", "--", "sleep 9", code=1).stderr
    world.relay("compare", code=2)
    world.git("worktree", "add", "--detach", theirs := world.repo / ".worktrees" / "review-pr-7")
    assert "runs none of its code" in world.relay("compare", "--", "true", cwd=theirs, code=1).stderr
    world.git("worktree", "remove", theirs)

    slow = world.spawn("compare", "--", "sleep", "600")
    sleeping = wait_until(lambda: [p for p in psutil.Process(slow.pid).children(True) if is_sleep(p)])
    second = world.spawn("compare", "--", "true")
    assert any("Waiting for another comparison" in line for line in second.stdout)
    slow.send_signal(signal.SIGINT)
    assert (slow.wait(30), second.wait(30)) == (130, 0)
    wait_until(lambda: not any(map(is_sleep, sleeping)))

    world.relay("gc")
    assert "Making a clean checkout" in world.relay("compare", "--", "true").stderr


def test_line_ends_and_bytes_that_are_not_text_are_differences(world):
    world.land({"export.sh": r"printf 'a\r\n\377\n\303'"})
    write(world.repo, {"export.sh": r"printf 'a\n\376\n\304'"})
    seen = json.loads(world.relay("compare", "--json", "--", "sh", "export.sh", code=1).stdout)
    assert (seen["before"]["output"], seen["after"]["output"]) == ("a␍\n\\xff\n\\xc3", "a\n\\xfe\n\\xc4")
