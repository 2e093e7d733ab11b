"""What an agent may not do: merge, submit a review, push to a base branch, or go around the gates.

It stops a careless agent, not a hostile one: a script file or an alias gets past it. This is on the path of
`relay hook`, so it imports next to nothing.
"""

from __future__ import annotations

import os
import re

from relay_cli.hook import clones, shell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection

    Protected = Callable[[], Collection[str]]

MERGE = "Only a person merges a pull request. Tell the user that it is ready, and leave the merge to them."
REVIEW = "Only a person approves a pull request or submits a review. Give the user your findings instead."
OPEN = "A pull request opens only through Relay's gates. Write pr.md, then run: relay pr open"
OVERRIDE = (
    "Only a person can waive a gate with --override. Fix what the gate reports, "
    'or put the case to the user with: relay ask "QUESTION"'
)

_GUARDED_WORDS = ("gh", "hub", "glab", "tea", "curl", "push", "--override")
_GH_OPTIONS = "-R --repo --hostname -t --title --subject -b --body -F --body-file"
_API_OPTIONS = "-X --method -f --raw-field -F --field --input -H --header -q --jq -t --template -p --preview --cache"
_GLAB_OPTIONS = "-R --repo --hostname -t --title -d --description -m --message"
_TEA_OPTIONS = "-r --repo -R --remote -l --login -o --output -t --title -d --description -m --message"
_CURL_DATA = "-d --data --data-raw --data-binary --data-ascii --data-urlencode --json -F --form -T --upload-file"
_CURL_OPTIONS = f"{_CURL_DATA} -X --request --url -H --header -u --user -o --output -A -w -m -e -b -c -x -D"


def refusal(command: str, cwd: str, protected: Protected, home: str = "") -> str | None:
    """Return why this shell line may not run, and what to do instead.

    `protected` gives the base branches, when needed, of the repository at `home`, which is `cwd` unless given.
    """
    if not any(sign in command for sign in _GUARDED_WORDS):
        return None
    repositories = _Repositories(home or cwd)
    for step in shell.commands(command, cwd):
        reason = None
        if step.program in ("git", "hub"):
            reason = _git(step, repositories, protected)
        if step.program in ("gh", "hub"):
            reason = reason or _gh(step, command, protected)
        elif step.program == "glab":
            reason = _glab(step, command, protected)
        elif step.program == "tea":
            reason = _tea(step, command, protected)
        elif step.program == "curl":
            reason = _curl(step, command, protected)
        elif _is_relay(step) and "--override" in dict(shell.options(step.words[1:], "")[0]):
            reason = OVERRIDE
        if reason:
            return reason
    return None


def tool_refusal(tool_name: str, tool_input: dict[str, object]) -> str | None:
    """Return why a forge's MCP tool may not run. Each agent puts its own prefix before the tool's name."""
    name = tool_name.lower().replace("-", "_")
    if name.endswith(("merge_pull_request", "merge_merge_request", "accept_merge_request")) or (
        "enable" in name and name.endswith("auto_merge")
    ):
        return MERGE
    if name.endswith(("create_pull_request", "create_pull_request_with_copilot", "create_merge_request")):
        return OPEN
    if name.endswith("_approve_merge_request"):
        return REVIEW
    if name.endswith(("pull_request_review", "pull_request_review_write")):
        submits = "submit" in name or tool_input.get("event") or tool_input.get("method") == "submit_pending"
        return REVIEW if submits else None
    return None


def _is_relay(step: shell.ShellCommand) -> bool:
    program = step.program.partition("@")[0]  # uvx takes NAME@VERSION
    if program.startswith("python"):
        program = dict(shell.options(step.words[1:], "-m -c -W -X", leading=True)[0]).get("-m", "")
    return program in ("relay", "relay-cli", "relay_cli")


def _base_branch(branch: str) -> str:
    return (
        f"{branch} is a base branch, which changes only when a person merges a pull request. "
        "Commit on the project's own branch, then run: relay pr open"
    )


# git


class _Repositories:
    """The guarded repository, and what the line itself does to any repository before it pushes."""

    def __init__(self, home: str) -> None:
        self.home = home
        self.switched: dict[str, str] = {}  # the branch checked out, by worktree
        self.made: set[str] = set()
        self.urls: list[str] = []  # cloned from, or given to a remote

    def is_unrelated(self, worktree: str, remote: str) -> bool:
        """Whether a push from there is known to reach neither the guarded repository nor one of its remotes."""
        home = clones.top_of(self.home)
        if not (clones.is_checkout(home) and (clones.is_checkout(worktree) or worktree in self.made)):
            return False
        urls = [*self.urls, *filter(None, [remote])]
        if any(re.search(r"`|\$(?!\(mktemp|\{?TMPDIR)", url) for url in urls):
            return False
        reached = clones.places(worktree) | {clones.place(url, worktree) for url in urls}
        return not reached & clones.places(home)


def _git(step: shell.ShellCommand, repositories: _Repositories, protected: Protected) -> str | None:
    given, words = shell.options(step.words[1:], "-C -c --git-dir --work-tree --namespace", leading=True)
    folder = step.cwd
    for name, value in given:
        if name == "-C":
            folder = shell.enter(folder, value)
    worktree = folder if folder in repositories.made else clones.top_of(folder)
    match words:
        case ["push", *rest]:
            flags, operands = shell.options(rest, "-o --push-option --repo --receive-pack --exec")
            current = repositories.switched.get(worktree) or clones.checked_out(worktree)
            reason = _push(dict(flags).keys(), operands[1:], current, protected)
            reason = reason or _push_that_opens(flags, operands[1:])
            is_redirected = "--git-dir" in dict(given) or any(word.startswith("GIT_DIR=") for word in step.through)
            remote = operands[0] if operands else dict(flags).get("--repo", "")
            return reason if reason and (is_redirected or not repositories.is_unrelated(worktree, remote)) else None
        case ["checkout" | "switch", *rest]:
            given, operands = shell.options(rest, "-b -B -c -C --create --orphan")
            if created := [value for _, value in given if value]:
                repositories.switched[worktree] = created[0]
            elif len(operands) == 1 and "--" not in rest and not os.path.exists(os.path.join(folder, operands[0])):
                repositories.switched[worktree] = operands[0]
        case ["init", *rest]:
            operands = shell.options(rest, "-b --initial-branch --template")[1]
            repositories.made.add(shell.enter(folder, "".join(operands[:1])))
        case ["clone", *rest] if operands := shell.options(rest, "-b --branch -o --origin -c --depth --filter")[1]:
            url, default = operands[0], os.path.basename(operands[0].rstrip("/")).removesuffix(".git")
            repositories.made.add(shell.enter(folder, "".join(operands[1:2]) or default))
            repositories.urls.append(url if ":" in url else shell.enter(folder, url))
        case ["remote", "add" | "set-url", *_, url]:
            repositories.urls.append(url)
    return None


def _push(flags: Collection[str], refspecs: list[str], current: str | None, protected: Protected) -> str | None:
    if any(flag in flags for flag in ("-n", "--dry-run", "-h", "--help")):
        return None
    if any(flag in flags for flag in ("--all", "--branches", "--mirror")):
        refspecs = ["*"]
    elif not refspecs and "--tags" not in flags:
        refspecs = ["HEAD"]
    for refspec in refspecs:
        target = "*" if refspec in (":", "+:") else refspec.removeprefix("+").rpartition(":")[2]
        if target in ("HEAD", "@") or "--show-current" in target or "--abbrev-ref HEAD" in target:
            target = current or ""
        if reason := _touches(target, protected):
            return reason
    return None


def _push_that_opens(flags: list[tuple[str, str]], refspecs: list[str]) -> str | None:
    """Return a refusal for a push that itself opens or merges a pull request, as GitLab and Gitea allow."""
    if any(name in ("-n", "--dry-run") for name, _ in flags):
        return None
    asked = {value.partition("=")[0] for name, value in flags if name in ("-o", "--push-option")}
    if asked & {"merge_request.auto_merge", "merge_request.merge_when_pipeline_succeeds"}:
        return MERGE
    return OPEN if "merge_request.create" in asked or any(":refs/for/" in each for each in refspecs) else None


def _touches(ref: str, protected: Protected) -> str | None:
    """Return a refusal if a branch, a full ref or a pattern with one `*` covers a base branch."""
    before, star, after = ref.partition("*")
    for branch in sorted(protected()):
        for name in (branch, f"heads/{branch}", f"refs/heads/{branch}"):
            if name == ref or (star and name.startswith(before) and name.endswith(after)):
                return _base_branch(branch)
    return None


# The forges' command lines and APIs


def _gh(step: shell.ShellCommand, line: str, protected: Protected) -> str | None:
    given, operands = shell.options(step.words[1:], _GH_OPTIONS)
    flags = dict(given)
    if "--help" in flags or (step.program == "gh" and "-h" in flags):  # to hub, -h names the head branch
        return None
    match operands:
        case ["pr", "merge", *_] if "--disable-auto" not in flags:
            return MERGE
        case ["pr", "review", *_]:
            return REVIEW
        case ["pr", "create" | "new", *_] if flags.get("--dry-run") in ("", "true"):
            return None
        case ["pr", "create" | "new", *_] | ["pull-request", *_]:
            return OPEN
        case ["api", *_]:
            return _api(step, line, protected)
    return None


def _glab(step: shell.ShellCommand, line: str, protected: Protected) -> str | None:
    given, operands = shell.options(step.words[1:], _GLAB_OPTIONS)
    if dict(given).keys() & {"-h", "--help"}:
        return None
    match operands:
        case ["mr", "merge" | "accept", *_]:
            return MERGE
        case ["mr", "approve", *_]:
            return REVIEW
        case ["mr", "create" | "new" | "for" | "new-for" | "create-for" | "for-issue", *_] | ["stack", "sync", *_]:
            return OPEN
        case ["api", *_]:
            return _api(step, line, protected)
    return _quick_action("\n".join(value for _, value in given)) if operands[:1] == ["mr"] else None


def _tea(step: shell.ShellCommand, line: str, protected: Protected) -> str | None:
    given, operands = shell.options(step.words[1:], _TEA_OPTIONS)
    if dict(given).keys() & {"-h", "--help"}:
        return None
    match operands:
        case ["pulls" | "pull" | "pr", "merge" | "m", *_]:
            return MERGE
        case ["pulls" | "pull" | "pr", "review" | "approve" | "lgtm" | "a" | "reject", *_]:
            return REVIEW
        case ["pulls" | "pull" | "pr", "create" | "c", *_]:
            return OPEN
        case ["api", *_]:
            return _api(step, line, protected, f"--Field {_TEA_OPTIONS}")
    return None


def _api(step: shell.ShellCommand, line: str, protected: Protected, more_options: str = "--form") -> str | None:
    given, operands = shell.options(step.words[1:], f"{_API_OPTIONS} --hostname {more_options}")
    method, data = "", []
    for name, value in given:
        key, from_file, file = value.partition("=@")
        if name in ("-X", "--method"):
            method = value
        elif name == "--input":
            data.append(_contents(value, step, line))
        elif name in ("-F", "--field", "--Field") and from_file:
            data.append(f"{key}={_contents(file, step, line)}")
        elif name in ("-f", "--raw-field", "-F", "--field", "--Field", "--form"):
            data.append(value)
    return _request(
        method, [f"api/v1/{url.lstrip('/')}" if step.program == "tea" else url for url in operands[1:]], data, protected
    )


def _curl(step: shell.ShellCommand, line: str, protected: Protected) -> str | None:
    given, urls = shell.options(step.words[1:], _CURL_OPTIONS)
    method, data = "", []
    for name, value in given:
        if name in ("-X", "--request"):
            method = value
        elif name in ("-G", "--get"):
            method = method or "GET"
        elif name == "--url":
            urls.append(value)
        elif name in _CURL_DATA.split():
            data.append(_contents(value[1:], step, line) if value.startswith("@") else value)
    return _request(method, list(filter(_may_be_forge, urls)), data, protected)


def _may_be_forge(url: str) -> bool:
    """Whether a URL may be a forge's API. Any host can be, so the path decides; a variable may hold its start."""
    if re.search(r"/graphql/?$|^(\w+://)?[^/]+(/api/v3)?/repos/|/api/v1/repos/|/api/v4/projects/", url):
        return True
    if not re.match(r"(\w+://)?\$", url):
        return False
    return bool(re.search(r"/(repos|pulls|merge_requests|git/refs)\b|^[^/]*(?i:github|gh_|repo)", url))


def _contents(file: str, step: shell.ShellCommand, line: str) -> str:
    """Return a request body from a file or stdin, or the shell line itself if that has yet to write it."""
    return (step.stdin if file == "-" else clones.read(shell.enter(step.cwd, file))) or line


def _request(method: str, urls: list[str], data: list[str], protected: Protected) -> str | None:
    if (method.upper() or ("POST" if data else "GET")) in ("GET", "HEAD"):
        return None
    body = "\n".join(data)
    for url in urls:
        path, query = "/" + url.partition("?")[0].rstrip("/"), url.partition("?")[2]
        if path.endswith("/graphql"):
            reason = _mutation(body)
        else:
            reason = _write(path, body, protected) or _write_to_gitlab(
                path, f"{body}\n{query}".replace("&", "\n"), protected
            )
        if reason:
            return reason
    return None


def _write(path: str, body: str, protected: Protected) -> str | None:
    if "/repos/" not in path and "$" not in path:
        return None
    if re.search(r"/pulls/[^/]+/merge(-async)?$", path):
        return MERGE
    if re.search(r"/pulls/[^/]+/reviews/[^/]+/events$", path) or (path.endswith("/reviews") and _field("event", body)):
        return REVIEW
    if re.search(r"/api/v1/.*/pulls/[^/]+/reviews/[^/]+$", path) and _field("event", body):  # Gitea's way to submit
        return REVIEW
    if path.endswith("/pulls"):
        return OPEN
    if "/git/refs/" in path:
        return _touches(path.partition("/git/refs/")[2].replace("%2F", "/"), protected)
    if path.endswith("/merges"):
        return _touches(_field("base", body) or "", protected)
    if "/contents/" in path or re.search(r"/api/v1/.*/(contents|diffpatch)$", path):
        # This commits, to the default branch unless it names another.
        return _touches(_field("new_branch", body) or _field("branch", body) or "*", protected)
    return None


def _write_to_gitlab(path: str, body: str, protected: Protected) -> str | None:
    if "/projects/" not in path and "$" not in path:
        return None
    if re.search(r"/merge_requests/[^/]+/merge$|/merge_trains/merge_requests/", path):
        return MERGE
    if re.search(r"/merge_requests/[^/]+/(approve|draft_notes/bulk_publish)$", path):
        return REVIEW
    if path.endswith("/merge_requests"):
        return OPEN
    if re.search(r"/repository/(files/|commits(/[^/]+/(cherry_pick|revert))?$)", path):
        return _touches(_field("branch", body) or "*", protected)
    return _quick_action(body) if "/merge_requests/" in path else None


def _quick_action(text: str) -> str | None:
    """Return a refusal for a comment or a description with a line that GitLab runs as a command."""
    found = re.search(r"""(?:^|\\n|^\w+=|:\s*")/(merge|approve|submit_review)(?=\s*$|\\n|")""", text, re.MULTILINE)
    return (MERGE if found[1] == "merge" else REVIEW) if found else None


def _mutation(body: str) -> str | None:
    called = set(re.findall(r"\b(\w+)\s*\(", body)) if "mutation" in body else set()
    if called & {"mergePullRequest", "enablePullRequestAutoMerge", "enqueuePullRequest", "mergeRequestAccept"}:
        return MERGE
    has_event = re.search(r"\bevent\W{0,3}[:=]", body)  # a review without one stays a draft
    if "submitPullRequestReview" in called or ("addPullRequestReview" in called and has_event):
        return REVIEW
    return OPEN if called & {"createPullRequest", "mergeRequestCreate"} else None


def _field(name: str, body: str) -> str | None:
    """Return a field's value, whether written as `name=value` or in JSON."""
    match = re.search(rf"""(?:^|[{{,\[])\s*\\?["']?{name}\\?["'\]]?\s*[:=]\s*\\?["']?([\w$./-]+)""", body, re.MULTILINE)
    return match[1] if match else None
