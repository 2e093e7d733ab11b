"""A small repository that pytest checks, some changes to it, and ways to read a proof."""

import sys

CODE = '''\
def fetch(send, attempts=3):
    """Send, and try again after a server error."""
    for _ in range(attempts):
        status = send()
        if status <= 500:
            break
    return status


def label(status):
    return "ok" if status < 400 else "error"
'''
TESTS = """\
import client


def test_retries():
    replies = iter([503, 200])
    assert client.fetch(lambda: next(replies)) == 200


def test_label():
    assert client.label(404) == "error"
"""
FIX = CODE.replace("<= 500", "< 500")
FIX_TEST = (
    "\n\ndef test_500():\n    replies = iter([500, 200])\n    assert client.fetch(lambda: next(replies)) == 200\n"
)
REGRESSION = FIX.replace('"error"', '"bad"')
NEW = "\n\ndef double(number):\n    return 2 * number\n"
RATE_TEST = "\n\ndef test_rate():\n    rate = client.rate()\n    assert rate == 3\n"
RETURNS_EARLY = "\n\ndef test_first():\n    pass\n" + RATE_TEST.replace("    assert", "    return\n    assert")
PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
SETTINGS = f'checks = ["{PYTEST}"]\n'
BASE = {"client.py": CODE, "tests/test_client.py": TESTS, ".relay.toml": SETTINGS, ".gitignore": "lib/\n.env\n"}
NEEDS_SERVER = """\
import socket

import pytest


@pytest.fixture(autouse=True)
def database():
    socket.create_connection(("127.0.0.1", {port})).close()
"""


def kinds(proof):
    return sorted(doubt["kind"] for doubt in proof["doubts"] if doubt["open"])


def facts(proof, name):
    return [fact for fact in proof["observations"] if fact["fact"] == name]


def outcomes(proof):
    return [fact["outcome"] for fact in facts(proof, "broken")]


def untried(proof):
    """The one open doubt, which must be of that kind."""
    assert kinds(proof) == ["untried"] and proof["verdict"] == "in doubt", proof
    return next(doubt for doubt in proof["doubts"] if doubt["open"])
