"""Make a project of a branch or a pull request that exists already."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from relay_cli import forges
from relay_cli.errors import RelayError, UsageError
from relay_cli.forges import remotes as forge_remotes
from relay_cli.forges.model import Destination, PullRequest
from relay_cli.git import bases, remotes, repository, worktrees
from relay_cli.git.bases import Base
from relay_cli.git.repository import Repo, commit_of, tip_of
from relay_cli.git.run import git, query
from relay_cli.projects import catalog, create, hosting, moves, naming, places, upstream
from relay_cli.projects.create import ProjectSpec
from relay_cli.projects.records import Adopted, Project, Published, PullRef
from relay_cli.store import files, paths
from relay_cli.store.locks import locked
from relay_cli.text import Progress, closest, counted, listed, quoted

COMMITS_LISTED = 50
Trust = Callable[[str], bool]  # given whose work a branch holds, may its code run here?


@dataclass(frozen=True)
class FoundBranch:
    """A branch to adopt, as it was found."""

    repo: Repo
    branch: str
    tip: str
    trunk: Base
    base: Base
    fork: str  # the commit after which the branch's commits are its own
    pull: PullRequest | None
    strangers: list[str]  # the other people whose work it holds


def find(folder: Path, reference: str | None, base: str | Base | None, report: Progress) -> FoundBranch:
    """Find the work that a branch's name, a pull request's number or URL, or else the current branch, stands for."""
    repo = repository.locate(folder)
    chosen = upstream.choose_remotes(repo, folder, report)
    target = forge_remotes.destination(repo.root, chosen)
    branch = reference or repository.current_branch(folder)
    if branch is None:
        raise RelayError("no branch is checked out here: name one", "relay adopt BRANCH")
    pull = _named_pull(repo, target, reference) if reference else None
    if pull:
        branch = pull.head_branch
    elif not tip_of(repo.root, branch):
        branch = branch.removeprefix(f"{chosen.push}/")
    if not create.is_branch_name(repo, branch):
        raise RelayError(f"{branch!r} is not a branch, nor a pull request's number or URL", "git branch --all")
    with locked(repo.lock):
        trunk = bases.trunk(repo.root, chosen.base, folder)
        if branch == trunk.branch:
            raise RelayError(f"{branch} is the default branch: adopt a branch of your own", "relay adopt BRANCH")
        tip = _tip(repo, chosen.push, branch, report)
        pull = pull or _open_pull(target, branch, report)
        if pull and isinstance(base, str) and base.removeprefix(f"{chosen.base}/") != pull.base:
            raise RelayError(f"{pull.url} is based on {pull.base}: leave out --base, or change its base first")
        base = base or (pull.base if pull else trunk)
        if isinstance(base, str):
            base = bases.named(repo.root, chosen.base, folder, base, trunk)
    fork = query(repo.root, "merge-base", tip, base.commit)
    if fork is None:
        raise RelayError(f"{branch} shares no commit with {base.branch}", "git fetch --unshallow, or give --base REF")
    return FoundBranch(repo, branch, tip, trunk, base, fork, pull, _strangers(repo, target, pull, f"{fork}..{tip}"))


def adopt(work: FoundBranch, spec: ProjectSpec, report: Progress, trust: Trust, only_watches: bool = False) -> Project:
    """Record the work as a project, with `spec.task` as what is still to do. Adopting it again gives the same one.

    No checkout is changed, and none is made until an agent needs one.
    """
    if only_watches and not work.pull:
        raise RelayError(f"{work.branch} has no open pull request to watch", f"relay adopt {work.branch}")
    if not spec.task.strip():
        require_commits(work)
    known = project_of(work)
    if known and spec.task.strip() not in known.task():
        raise RelayError(f"{work.branch} is already the project {known.slug}", f'relay tell {known.slug} "TASK"')
    strangers = known.manifest.adopted.strangers if known and known.manifest.adopted else work.strangers
    if not only_watches:
        require_trust(work.branch, strangers, trust)
        strangers = []
    project = known or _record(work, spec, strangers, only_watches, report)
    with project.edit_manifest() as manifest:
        assert manifest.adopted
        manifest.adopted.strangers = strangers
        manifest.adopted.only_watches &= only_watches
    if work.pull and not project.state().pr:
        _link(project, work, work.pull)
    hosting.keep_watched(project)
    return moves.follow(project)


def require_commits(work: FoundBranch) -> None:
    if work.fork == work.tip:
        message = f"{work.branch} has no commit that {work.base.branch} lacks: commit first, or give a task"
        raise RelayError(message, f'relay adopt {work.branch} "TASK"')


def require_trust(branch: str, strangers: list[str], trust: Trust) -> None:
    if strangers and not trust(whose := f"{branch} holds work by {listed(strangers)}"):
        message = f"{whose}. Preparing and checking it would run their code on this machine"
        raise RelayError(message, "once you have read it, the same command with --trust")


def project_of(work: FoundBranch) -> Project | None:
    """Return the project that has adopted this branch already. Raises if Relay made the branch for a project."""
    for other in catalog.readable():
        if other.repo == work.repo.root and work.branch in (other.manifest.branch, other.remote_branch):
            if not other.manifest.adopted:
                raise RelayError(f"{work.branch} is already the project {other.slug}", f"relay resume {other.slug}")
            return other
    return None


def _named_pull(repo: Repo, target: Destination | None, reference: str) -> PullRequest | None:
    """Return the pull request that a number or URL names, provided that this clone can push to it."""
    link = forge_remotes.parse_reference(reference)
    is_number = reference.removeprefix("#").isdecimal() and not tip_of(repo.root, reference)
    if not (link or is_number):
        return None
    if link and link.kind == "issue":
        raise UsageError(f"{reference} is an issue, not a pull request", f"relay --issue {reference}")
    if target is None:
        raise RelayError(f"this repository has no remote on a known forge, so it has no pull request {reference}")
    if link and repr(link.repository).lower() != repr(target.repository).lower():
        message = f"{reference} is not in {target.repository.full_name}, where this clone's pull requests open"
        raise RelayError(message, f"the same command in a clone of {link.repository.full_name}")
    number = link.number if link else int(reference.removeprefix("#"))
    pull = forges.of(target.repository).get_pull(target.repository, number)
    if pull.state != "open":
        raise RelayError(f"{pull.url} is {pull.state}, and only an open pull request can be adopted")
    if pull.source is None or pull.source.full_name.lower() != target.source.full_name.lower():
        where = pull.source.full_name if pull.source else "a deleted fork"
        message = f"the branch of {pull.url} is in {where}, but this clone pushes to {target.source.full_name}"
        raise RelayError(message, f"relay review {pull.url}")
    return pull


def _open_pull(target: Destination | None, branch: str, report: Progress) -> PullRequest | None:
    try:
        pull = forges.of(target.repository).find_pull(target, branch) if target else None
    except RelayError as error:
        report(f"warning: cannot tell whether {branch} has a pull request: {error.message}")
        return None
    return pull if pull and pull.state == "open" else None


def _tip(repo: Repo, remote: str | None, branch: str, report: Progress) -> str:
    """Return the local branch's commit, or else the pushed one's."""
    if remote:
        with suppress(remotes.Unreachable):  # offline, or never pushed
            remotes.fetch(repo.root, remote, branch)
    ours = tip_of(repo.root, branch)
    theirs = commit_of(repo.root, remotes.tracking_ref(remote, branch)) if remote else None
    if ours and theirs and not remotes.was_local(repo.root, branch, theirs, ours):
        report(f"warning: {remote}/{branch} has commits that {branch} lacks. Take them in before it is pushed")
    if tip := ours or theirs:
        return tip
    close = closest(branch, (ref.removeprefix("refs/heads/") for ref in repository.refs(repo.root, "refs/heads")))
    raise RelayError(f"there is no branch {branch}" + (f": did you mean {close}?" if close else ""), "git branch --all")


def _strangers(repo: Repo, target: Destination | None, pull: PullRequest | None, commits: str) -> list[str]:
    """Return the authors of the commits and of the pull request, less the user."""
    me = (query(repo.root, "var", "GIT_AUTHOR_IDENT") or "").partition("<")[2].partition(">")[0].lower()
    authors = git(repo.root, "log", "--format=%ae", commits).lower().splitlines()
    others = [author or "an unnamed author" for author in dict.fromkeys(authors) if author != me]
    if pull and target and pull.author != forges.of(target.repository).current_user(target.repository.host):
        others.append(pull.author or "a deleted account")
    return others


def _record(
    work: FoundBranch, spec: ProjectSpec, strangers: list[str], only_watches: bool, report: Progress
) -> Project:
    repo, branch = work.repo, work.branch
    done_by_hand = ["clarify", "plan", *(() if spec.task.strip() else ("implement", "simplify"))]
    spec = replace(spec, task=_task(work, spec.task.strip()))
    workflow = create.read_workflow(repo, spec, work.trunk)
    workflow.settings.config.require_pull_request(spec.workflow, "an adopted branch")
    with locked(paths.lock_file("projects")):
        if known := project_of(work):
            return known
        slug = create.slug_for(spec, naming.slug_of(branch.rpartition("/")[2]))
        home = places.for_worktrees(repo, workflow.settings, work.tip, report) / f"adopted_{slug}"
        manifest = create.new_manifest(
            repo, spec, slug, branch, home, replace(work.base, commit=work.fork), catalog.readable()
        )
        manifest.status, manifest.worktree = "active", str(worktrees.on_branch(repo.root, branch) or home)
        manifest.adopted = Adopted(home=str(home), skipped=done_by_hand, strangers=strangers, only_watches=only_watches)
        if not tip_of(repo.root, branch):
            git(repo.root, "branch", "--no-track", "--", branch, work.tip)
        git(repo.root, "update-ref", moves.adoption_ref(slug), work.tip)
        project = create.write(manifest, spec, workflow)
    count = int(git(repo.root, "rev-list", "--count", f"{work.fork}..{work.tip}"))
    report(f"Adopted {branch} as {slug}: {counted(count, 'commit')} on {work.base.branch}")
    return project


def _task(work: FoundBranch, further: str) -> str:
    span, pull = f"{work.fork}..{work.tip}", work.pull
    subjects = git(work.repo.root, "log", "--reverse", "--no-merges", "--format=%s", span).splitlines()
    messages = git(work.repo.root, "log", "--reverse", f"--max-count={COMMITS_LISTED}", "--format=%B", span).strip()
    parts = [further or (pull.title if pull else next(filter(None, subjects), work.branch))]
    if messages:
        aim = "Keep what it does, and add the above" if further else "What it is meant to do is the task"
        parts.append(f"The branch {work.branch} was begun without Relay. {aim}. Its commits say:")
        parts.append(quoted(messages[: create.TASK_LIMIT // 16]))
    if pull and pull.body.strip():
        parts += [f"Its pull request, {pull.url}, says:", quoted(pull.body.strip())]
    return "\n\n".join(parts)


def _link(project: Project, work: FoundBranch, pull: PullRequest) -> None:
    """Record the pull request as the project's. Its title and description stay the person's, never to be replaced."""
    repo, head = project.repo, pull.head_sha
    if not remotes.was_local(repo, work.branch, head, work.tip):  # a push may replace only what the branch has held
        head = query(repo, "merge-base", work.tip, head) or work.fork
    files.write_text(project.dir / "pr.md", f"{pull.title}\n\n{pull.body}\n")
    with project.edit() as state:
        state.pr = PullRef(number=pull.number, url=pull.url)
        state.published = Published(head=head, base=work.fork, title="", description="", evidence="")
    project.log("published", f"adopted {pull.url}")
