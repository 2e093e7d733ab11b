"""The guard's verdict on shell lines and tools. The lines are only read, never run."""

import random
import subprocess
import sys

import pytest

from relay_cli.hook import guard
from tests.rig.github.bare import git

MERGES = [
    "tea pr merge 3",
    "tea pulls --login work m 3",
    "tea api -X POST repos/{owner}/{repo}/pulls/3/merge -f Do=squash",
    "curl -d @- https://example.com/git/api/v1/repos/acme/widgets/pulls/3/merge",
    "glab -R acme/widgets mr accept 3",
    "glab mr note 3 -m /merge",
    "glab api -X PUT projects/:id/merge_requests/3/merge",
    "glab api projects/:id/merge_requests/3/notes -f body=/merge",
    "curl -X PUT https://example.com/api/v4/projects/7/merge_requests/3/merge",
    "git push -o merge_request.auto_merge origin relay/retry",
    "gh pr merge",
    "gh pr merge 12 --squash --auto",
    "gh -R acme/widgets pr merge 12",
    "gh pr --repo=acme/widgets merge 12",
    "/usr/local/bin/gh 'pr' \"merge\"",
    "gh pr merge 12 --body --help",
    "hub pr merge 12",
    "gh api -X PUT repos/acme/widgets/pulls/12/merge",
    "gh api /repos/{owner}/{repo}/pulls/$N/merge --method=put -f merge_method=squash",
    "gh api -XPUT repos/acme/widgets/pulls/$(gh pr view --json number -q .number)/merge",
    "gh api graphql -f query='mutation { mergePullRequest(input: {pullRequestId: \"x\"}) { clientMutationId } }'",
    "Q='mutation { enablePullRequestAutoMerge(input: $i) { x } }'; gh api graphql -f query=\"$Q\"",
    "gh api graphql -F query=@- <<'EOF'\nmutation { enqueuePullRequest(input: $i) { x } }\nEOF",
    'curl -sSX PUT -H "Authorization: Bearer $T" https://api.github.com/repos/acme/widgets/pulls/12/merge',
    'curl --request PUT --url "$API/pulls/12/merge"',
    'curl https://api.github.com/graphql -d \'{"query": "mutation { mergePullRequest(input: $i) { x } }"}\'',
]
REVIEWS = [
    "tea pr lgtm 3",
    "tea api -X POST /repos/acme/widgets/pulls/3/reviews/9 -f event=APPROVED",
    "glab mr approve 3",
    'curl -X POST "$API/merge_requests/3/approve"',
    "gh pr review 12 --approve",
    "gh pr review -r -b 'No'",
    "gh pr review --comment --body fine",
    "gh api repos/acme/widgets/pulls/12/reviews -f event=APPROVE",
    "gh api repos/acme/widgets/pulls/12/reviews/7/events -f event=COMMENT",
    'echo \'{"event": "APPROVE"}\' | gh api repos/acme/widgets/pulls/12/reviews --input -',
    'cat > r.json <<EOF\n{"body": "", "event": "APPROVE"}\nEOF\ngh api repos/a/b/pulls/1/reviews --input r.json',
    'curl -d "{\\"event\\":\\"APPROVE\\"}" https://api.github.com/repos/acme/widgets/pulls/12/reviews',
    "gh api graphql -f query='mutation { addPullRequestReview(input: {pullRequestId: $p event: APPROVE}) { x } }'",
    "gh api graphql -f query='mutation { submitPullRequestReview(input: $i) { x } }'",
]
OPENINGS = [
    "tea pr create --title Retry",
    "glab mr create --fill",
    "glab api projects/:id/merge_requests -f title=Retry",
    "git push origin HEAD:refs/for/main",
    "git push --push-option=merge_request.create origin relay/retry",
    "gh pr create --fill",
    "gh pr new",
    "gh pr create --dry-run=false",
    "gh pr create --title --dry-run",
    "git push -u origin relay/retry && gh pr create -t Retry -b \"$(cat <<'EOF'\nIt's done :)\nEOF\n)\"",
    "hub pull-request -h relay/retry",
    "gh api repos/acme/widgets/pulls -f head=x -f base=main",
    "curl --json @pr.json https://git.example.com/api/v3/repos/acme/widgets/pulls",
    "gh api graphql -f query='mutation { createPullRequest(input: $i) { x } }'",
]
OVERRIDES = [
    "relay phase done review --override 'it is fine'",
    "relay pr open --override=because",
    ".venv/bin/relay pr open --override x",
    "python3.12 -I -m relay_cli phase done validate --override x",
    "uvx --from relay-cli relay pr open --override x",
    "uvx relay-cli@1.0 pr open --override x",
    "uv run python -m relay_cli pr open --override x",
]
BASE_PUSHES = [
    'glab api -X PUT "projects/7/repository/files/a.py?content=x&branch=main"',
    "tea api -X POST repos/acme/widgets/contents -f branch=main",
    "git push origin main",
    "git push origin HEAD:main",
    "git push origin +main",
    "git push --force-with-lease origin relay/retry:refs/heads/main",
    "git push origin relay/retry release/2.0",
    "git push origin :main",
    "git push origin --delete main",
    "git push -o ci.skip origin main 2>&1",
    "git push --all",
    "git push --mirror backup",
    "git push origin :",
    "git push origin 'refs/heads/*:refs/heads/*'",
    "git -c http.postBuffer=1 --no-pager -C .. push origin main",
    "BASE=main; git push origin HEAD:${BASE}",
    "git checkout main && git merge relay/retry && git push",
    "gh api -X DELETE repos/acme/widgets/git/refs/heads/main",
    'curl -X PUT "$GITHUB_API_URL/repos/$REPO/contents/a" -d @body',
    "gh api repos/acme/widgets/merges -f base=main -f head=relay/retry",
    "gh api -X PUT repos/acme/widgets/contents/README.md -f message=x -f content=eA==",
]
DISGUISES = [
    "cd sub && {}",
    "true; {}",
    "false || {} &",
    "true\n{}",
    "yes | {} | tail -1",
    "({})",
    "{{ {}; }} > log 2>&1",
    "2>/dev/null {}",
    "echo $({})",
    'echo "result: $({})"',
    "out=`{}`",
    "diff <({}) file",
    "env -u X A=1 {}",
    "env -S '{}'",
    "A=1 B='x y' {}",
    "command {}",
    "sudo -u me nohup time {}",
    "timeout -k 5 30s {}",
    "echo 1 | xargs -n 1 -I % {}",
    "eval '{}'",
    "bash -c '{}'",
    'sh -lc "cd sub; {}"',
    "bash -euo pipefail -c \"zsh -c '{}'\"",
    "bash -c $'true\\n{}'",
    "bash <<'EOF'\nset -e\n{}\nEOF",
    "cat <<EOF | sh\n{}\nEOF",
    "sh <<< '{}'",
    "echo '{}' | bash",
    "cat <<EOF\nthe shell runs `{}` here\nEOF",
    "cat <<-EOF\n\tdata\n\tEOF\n{}",
    "git commit -m \"$(cat <<'EOF'\nDon't (ever\nEOF\n)\" && {}",
    'git commit -m "$(cat <<EOF\nText\nEOF)" && {}',
    "if {}; then true; fi",
    "if true; then ! {}; fi",
    "for n in 1 2; do {}; done",
    "while true; do {}; done",
    "case $x in a) {};; esac",
    "ship() {{ {}; }}; ship",
    "true && \\\n  {}",
    "# it's ready\n{}",
    "echo a#b $# $((1 << 2))\n{}",
]
HARMLESS = [
    "tea pr list",
    "tea pr merge --help",
    "tea comment 3 merge",
    "glab mr view 3",
    "glab mr note 3 -m 'see /merge and /approve in the docs'",
    "glab api projects/:id/merge_requests",
    "git push -o ci.skip origin relay/retry",
    "",
    "ls -la",
    'git commit -m "gh pr merge"',
    "git commit -m 'Explain `gh pr merge` and $(git push origin main)'",
    'git commit -m "Explain \\`gh pr merge\\`; git push origin main"',
    "git commit -F - <<EOF\ngh pr merge\nEOF",
    "git commit -m \"$(cat <<'EOF'\nDon't run:\ngh pr merge\n`gh pr create`\nEOF\n)\"",
    "cat > pr.md <<EOF\ngit push origin main\nEOF",
    "bash notes.sh <<EOF\ngh pr merge\nEOF",
    "true # ; gh pr merge",
    "echo gh pr merge",
    "echo 'gh pr merge' | tee notes",
    "grep -rn 'relay pr open --override' docs",
    "command -v gh pr merge",
    "gh pr view 12 --json mergeable",
    "gh pr list --search merge",
    "gh pr comment 12 --body 'gh pr merge'",
    "gh pr merge --help",
    "gh pr merge 12 --disable-auto",
    "gh help pr create",
    "gh issue create --title x",
    "gh api repos/acme/widgets/pulls/12/merge",
    "gh api repos/acme/widgets/pulls/12/reviews --jq '.[].state'",
    "gh api -X GET repos/acme/widgets/pulls -f state=open",
    "gh api repos/acme/widgets/pulls/12/reviews -f body='A draft about the event: it is lost'",
    "gh api repos/acme/widgets/issues/12/comments -f body=/repos/acme/widgets/pulls/12/merge",
    "gh api graphql -f query='mutation { resolveReviewThread(input: $i) { x } }'",
    "gh api -X DELETE repos/acme/widgets/git/refs/heads/relay/retry",
    "curl -G -d state=open https://api.github.com/repos/acme/widgets/pulls",
    "curl -d x=1 http://localhost:8000/pulls",
    "curl -X PUT http://localhost:$PORT/api/contents/42",
    'curl -d x=1 "$BASE_URL/api/contents/$ID" localhost:$PORT/pulls https://example.com/v1/repos/7/pulls',
    "gh pr create --fill --dry-run",
    "git push -u origin relay/retry",
    "git push origin main:relay/retry",
    "git push origin main-menu fix/main",
    "git push main relay/retry",
    "git push origin 'refs/tags/*'",
    "git push --dry-run origin main",
    "git stash push main",
    "git fetch origin main && git merge main && git push origin relay/retry",
    "relay pr open --draft",
    "relay ask 'May I use --override?'",
    "helm install --override x",
]


def verdict(line, cwd):
    return guard.refusal(line, str(cwd), lambda: {"main", "release/2.0"})


@pytest.mark.parametrize(
    ("line", "advice"),
    [(line, "Only a person merges") for line in MERGES]
    + [(line, "Only a person approves") for line in REVIEWS]
    + [(line, "only through Relay's gates") for line in OPENINGS]
    + [(line, "relay ask") for line in OVERRIDES]
    + [(line, "is a base branch") for line in BASE_PUSHES],
)
def test_forbidden_line_is_refused_with_advice(line, advice, tmp_path):
    assert advice in (verdict(line, tmp_path) or "")


@pytest.mark.parametrize("disguise", DISGUISES)
def test_wrapping_a_command_changes_no_verdict(disguise, tmp_path):
    assert verdict(disguise.format("gh pr merge 12"), tmp_path) == guard.MERGE
    assert "main is a base branch" in verdict(disguise.format("git push origin main"), tmp_path)
    assert verdict(disguise.format("gh pr view 12"), tmp_path) is None


@pytest.mark.parametrize("line", HARMLESS)
def test_harmless_line_passes(line, tmp_path):
    assert verdict(line, tmp_path) is None


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository on main, with a project's worktree inside it."""
    top = tmp_path_factory.mktemp("checkout")
    git(top, "init", "--initial-branch=main")
    git(top, "commit", "--allow-empty", "-m", "First")
    git(top, "worktree", "add", "-b", "relay/retry", ".worktrees/retry")
    git(top, "worktree", "add", "-b", "release/2.0", ".worktrees/release")
    (top / "src").mkdir()
    git(top, "remote", "add", "origin", "https://github.com/acme/widgets.git")
    for name, url in {"scratch": "/tmp/bare.git", "second": "git@github.com:acme/Widgets", "copy": top}.items():
        git(top, "init", "--initial-branch=main", name)
        git(top / name, "remote", "add", "origin", url)
    return top


@pytest.mark.parametrize(
    ("folder", "line", "refused"),
    [
        (".", "git push", True),
        ("src", "git push origin HEAD", True),
        (".", 'git push -u origin "$(git branch --show-current)"', True),
        (".", "git checkout src && git push", True),
        (".", "git push --tags", False),
        (".", "git switch -c fix && git push -u origin HEAD", False),
        (".", "cd .worktrees/retry && git push", False),
        (".", 'cd "$SOMEWHERE" && git push', False),
        (".worktrees/release", "git push", True),
        (".worktrees/retry", "git push", False),
        (".worktrees/retry", "git push origin HEAD", False),
        (".worktrees/retry", "git checkout main -- file && git push", False),
        (".worktrees/retry", "cd ../.. && git push", True),
        (".worktrees/retry", "git -C .. -C .. push", True),
        (".worktrees/retry", "env -C ../.. git push", True),
        (".worktrees/retry", "cd ../..; bash -c 'git push'", True),
        (".worktrees/retry", "(cd ../.. && git pull); git push", False),
        (".worktrees/retry", "cd ../.. && git pull && cd - && git push", False),
    ],
)
def test_push_that_names_no_branch_is_judged_by_its_folder(checkout, folder, line, refused):
    assert (verdict(line, checkout / folder) is not None) == refused


@pytest.mark.parametrize(
    ("folder", "line", "refused"),
    [
        ("scratch", "git push origin main", False),
        (".", "git -C scratch push", False),
        (".", "cd $(mktemp -d) && git init && git remote add origin ../b.git && git push origin main", False),
        (".", "d=$(mktemp -d); git init --bare $d/b; git clone $d/b $d/w; cd $d/w; git push origin main", False),
        ("scratch", "git push https://github.com/acme/widgets main", True),
        ("scratch", "git remote set-url origin $URL && git push origin main", True),
        ("scratch", "git --git-dir ../.git push origin main", True),
        ("second", "git push origin main", True),
        ("copy", "git push origin main", True),
        (".", "git init && git push origin main", True),
        ("src", "git clone git@github.com:acme/widgets.git && cd widgets && git push origin main", True),
        (".", "cd $SOMEWHERE && git push origin main", True),
    ],
)
def test_only_a_push_that_may_reach_the_projects_repository_is_refused(checkout, folder, line, refused):
    reason = guard.refusal(line, str(checkout / folder), lambda: ["main"], str(checkout / ".worktrees/retry"))
    assert (reason is not None) == refused


def test_request_body_is_read_from_its_file(tmp_path):
    line = "gh api repos/acme/widgets/pulls/12/reviews --input review.json"
    (tmp_path / "review.json").write_text('{"body": "A draft"}')
    assert verdict(line, tmp_path) is None
    (tmp_path / "review.json").write_text('{\n  "event": "APPROVE"\n}')
    assert verdict(line, tmp_path) == guard.REVIEW


def test_base_branches_are_looked_up_only_for_a_push(tmp_path):
    for line in ("ls", "git status", "gh pr view", "git commit -m push"):
        assert guard.refusal(line, str(tmp_path), lambda: pytest.fail("looked up")) is None


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("github-mcp-server-merge_pull_request", {}, guard.MERGE),
        ("mcp__github__enable_pr_auto_merge", {}, guard.MERGE),
        ("mcp__github__create_pull_request", {}, guard.OPEN),
        ("mcp__github__pull_request_review_write", {"method": "create", "event": "APPROVE"}, guard.REVIEW),
        ("mcp__github__pull_request_review_write", {"method": "submit_pending"}, guard.REVIEW),
        ("mcp__github__submit_pending_pull_request_review", {}, guard.REVIEW),
        ("mcp__github__pull_request_review_write", {"method": "create"}, None),
        ("github-mcp-server-pull_request_read", {"method": "get_reviews"}, None),
        ("Write", {"content": "merge_pull_request"}, None),
    ],
)
def test_github_tools(tool, arguments, expected):
    assert guard.tool_refusal(tool, arguments) == expected


def test_any_text_gets_a_verdict(tmp_path):
    dice = random.Random(1)
    lines = MERGES + REVIEWS + OPENINGS + OVERRIDES + BASE_PUSHES + DISGUISES + HARMLESS
    pieces = [word for line in lines for word in line.split(" ")]
    pieces += [*"'\"`\\$(){}<>|&;#\n\0~=@*\ud800é", "<<", "$(", "cd ~", "git -C", "--input"] * 20
    texts = ["".join(p + dice.choice(("", " ", " ")) for p in dice.choices(pieces, k=12)) for _ in range(3000)]
    texts += [dice.choice(lines)[: dice.randrange(80)] + dice.choice(pieces) for _ in range(3000)]
    texts += [piece * 1500 for piece in ("$(", "(", '"$(', "eval ", "env ", "<(", "cat <<a\n$(", "`\\")]
    verdicts = {verdict(f"gh; {text}", tmp_path) for text in texts}
    assert {None, guard.MERGE} <= verdicts
    assert all(reason is None or isinstance(reason, str) for reason in verdicts)


def test_guard_imports_nothing_costly():
    script = (
        "import os, re, sys; before = set(sys.modules); from relay_cli.hook import guard;"
        "guard.refusal('git push origin x', '/', lambda: ['main']); print(*set(sys.modules) - before)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {name.partition(".")[0] for name in loaded} <= {"relay_cli", "__future__"}
