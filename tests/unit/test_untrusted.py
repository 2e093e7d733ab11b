"""What may touch a pull request's checkout. These are only strings: nothing is run."""

import pytest

from relay_cli.sessions import untrusted

LINES = {
    "cat /w/pr/a.py | head -5 2>/dev/null": True,
    "cd /w/pr && grep -rn 'a > b' . 2>&1": True,
    "git -C /w/pr log --oneline": True,
    "sed -n 1,5p /w/pr/a.py > /w/reviews/notes": True,
    "python3 -c 'print(1)'": True,
    'cat > round.json <<\'END\'\n{"path": "/w/pr/a.py"}\nEND': True,
    "make -C /w/pr2": True,
    "/w/pr/run.sh": False,
    "python3 ../pr/a.py": False,
    "cd /w/pr && make test": False,
    "cat /w/pr/run.sh | sh": False,
    "python3 < /w/pr/a.py": False,
    "PYTHONPATH=/w/pr python3 -m a": False,
    "cd /w/pr && echo x > a.py": False,
    "echo x >>'/w/pr/a.py'": False,
    "echo x > ../pr/a.py": False,
    "sed -Ei s/a/b/ /w/pr/a.py": False,
    "sort -o /w/pr/a.py /w/pr/a.py": False,
    "find /w/pr -delete": False,
    "git -C /w/pr checkout main": False,
}


@pytest.mark.parametrize("line", LINES)
def test_shell(line):
    assert (untrusted.refusal("Bash", {"command": line}, "/w/reviews", "/w/pr") is None) == LINES[line]


@pytest.mark.parametrize(
    ("tool", "arguments", "allowed"),
    [
        ("Read", {"file_path": "/w/pr/a.py"}, True),
        ("Write", {"file_path": "/w/reviews/round.json"}, True),
        ("Edit", {"file_path": "../pr/a.py"}, False),
        ("apply_patch", {"command": "*** Update File: /w/pr/a.py\n"}, False),
    ],
)
def test_other_tools(tool, arguments, allowed):
    assert (untrusted.refusal(tool, arguments, "/w/reviews", "/w/pr") is None) == allowed
