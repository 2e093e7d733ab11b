"""What may touch a pull request's checkout. These are only strings: nothing is run."""

import pytest

from relay_cli.hook import untrusted

LINES = {
    "cat /w/pr/a.py | head -5 2>/dev/null": True,
    "cd /w/pr && grep -rn 'a > b' . 2>&1": True,
    "git -C /w/pr log --oneline": True,
    "sed -n 1,5p /w/pr/a.py > /w/reviews/notes": True,
    "python3 -c 'print(1)'": True,
    'cat > round.json <<\'END\'\n{"path": "/w/pr/a.py"}\nEND': True,
    "make -C /w/pr2": True,
    "cd /w/pr && cat > /w/reviews/notes <<'END'\ndef f() -> int\nEND": True,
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


READS = r"""
relay review publish
git merge-base HEAD origin/main
git branch -a --contains HEAD; git branch --show-current; git tag -l 'v*'; git remote -v
git -c core.quotepath=off --no-pager shortlog -sn; git config --get remote.origin.url; git stash list
cat package.json | jq .
[ -f a ] && du -sh . || true
if [[ -f a && -d b ]]; then stat a; fi
gh pr view 1 --json title; gh pr diff 1; gh api repos/a/b/pulls/1/files --jq '.[].filename'
for f in $(git diff --name-only HEAD~); do echo "$f"; /usr/bin/wc -l "$f"; done
git ls-files | while read -r f; do basename "$f"; done
awk -F: 'NR>=10 && NR<=20 {print $1 " > " $2}' a.py
sed -n '/^def write/,/^$/p; s/new/were/g' a.py
find . -name '*.py' -exec grep -n eval {} +
LC_ALL=C sort a | uniq -c | tee /tmp/counts
GIT_PAGER=cat git log -3 2>&1 >/dev/null
"""
WRITES_OR_RUNS = """
relay prove --yes
relay run setup.py
git branch new
git branch -D main
git tag v1
git config core.pager ./x
git remote add x y
git stash
git -c diff.external=./x diff
GIT_EXTERNAL_DIFF=./x git diff
export PATH=.; cat a
PATH=.; cat a
gh pr checkout 1
gh api repos/a/b/issues -f title=x
awk 'BEGIN {system("./x")}'
awk '{print > "a"}' b
awk -f x.awk a
sed -n 'w a' b
sed 's/a/b/e' b
uniq a b
find . -exec sh {} +
find . -exec sed -i s/a/b/ {} +
ls | xargs tee
cat a | tee b
(cat a) > b
> a
for f in /w/pr/*; do cd /; echo > $f; done
./cat a
./env cat a
./sh -c 'cat a'
uv run cat a
python3 -m json.tool a
"""


@pytest.mark.parametrize(("lines", "allowed"), [(READS, True), (WRITES_OR_RUNS, False)], ids=["reads", "acts"])
def test_inside_the_checkout_only_what_can_neither_write_nor_run_passes(lines, allowed):
    verdicts = {
        line: untrusted.refusal("Bash", {"command": line}, "/w/pr", "/w/pr") for line in lines.strip().split("\n")
    }
    assert [line for line, reason in verdicts.items() if (reason is None) != allowed] == []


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
