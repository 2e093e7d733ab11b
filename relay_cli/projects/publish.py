"""Push a project's branch and open its pull request, or bring that up to date."""

import re
from dataclasses import asdict, dataclass

from relay_cli.config import user
from relay_cli.errors import RelayError, Waiting
from relay_cli.git import remotes
from relay_cli.git.changes import Change
from relay_cli.git.repository import is_ancestor
from relay_cli.github import auth, pulls
from relay_cli.github import remotes as github_remotes
from relay_cli.github.pulls import TITLE_LIMIT, PullRequest
from relay_cli.github.remotes import Destination
from relay_cli.github.snapshots import PullId
from relay_cli.projects import evidence, gates, phases, pools, questions, watches, workspace
from relay_cli.projects.records import Project, Published, PullRef
from relay_cli.projects.watches import Watch
from relay_cli.store.locks import locked
from relay_cli.wording import Report


@dataclass(frozen=True)
class Opened:
    branch: str
    title: str
    body: str
    pushed: bool
    number: int | None = None
    url: str | None = None
    created: bool = False


def destination(project: Project) -> Destination | None:
    remote = remotes.choose(project.repo).push
    return github_remotes.destination(project.repo, remote) if remote else None


def missing_token(project: Project) -> RelayError | None:
    target = destination(project)
    host = target and target.repository.host
    return auth.missing_token(host) if host and not auth.token(host) else None


def pull_of(project: Project) -> PullId | None:
    """The project's pull request on GitHub."""
    known = project.state().pr
    target = destination(project) if known and known.number else None
    return PullId(target.repository, known.number) if target and known and known.number else None


def watch_for(project: Project) -> Watch:
    """A new watch on the project's pull request."""
    pull, known = pull_of(project), project.state().pr
    if not (pull and known):
        raise RelayError(f"{project.slug} has no pull request on GitHub", f"relay pr open -p {project.slug}")
    return Watch(slug=project.slug, number=pull.number, url=known.url or "", **asdict(pull.repository))


def keep_watched(project: Project) -> None:
    """A watch that the user has stopped stays stopped."""
    known, watch = project.state().pr, watches.read(project.slug)
    if known and known.number and (watch.active if watch else user.load().watch_pull_requests):
        watches.start(watch_for(project))


def base_is_pushed(project: Project) -> bool:
    """Until the layer below is on the remote, a pull request would show that one's commits too."""
    remote = remotes.choose(project.repo).push
    if not (project.manifest.stacked_on and remote):
        return True
    pushed = remotes.tip(project.repo, remote, project.manifest.base_branch)
    return pushed is not None and is_ancestor(project.repo, workspace.change(project).base, pushed)


def ready(project: Project) -> Change:
    """The present change, provided that it may be published."""
    phases.check_turn(project, "open-pr")
    questions.stop_if_waiting(project)
    present, state = gates.clean(project), project.state()
    lapses = {phase: why for phase in phases.EVIDENCED if (why := gates.lapse(project, state, phase, present))}
    if lapses:
        problems = "; ".join(f"{phase} no longer holds: {why}" for phase, why in lapses.items())
        raise RelayError(problems, "relay phase reopen review" if "review" in lapses else "relay phase done validate")
    return present


def description(project: Project) -> tuple[str, str]:
    """The title and body in `pr.md`."""
    gates.written(project, "pr.md")
    first, _, rest = project.text("pr.md").partition("\n")
    title = re.sub(r"^#+(\s+|$)", "", first.strip())
    if not 0 < len(title) <= TITLE_LIMIT:
        raise RelayError(f"{project.dir / 'pr.md'}: the first line is the title, of 1 to {TITLE_LIMIT} characters")
    body = "".join(evidence.split(re.sub(r"\A=+\n", "", rest))).strip()  # only Relay writes the evidence
    if project.manifest.issue:
        body = f"{body}\n\n{_closing_line(project, project.manifest.issue)}".strip()
    return title, body


def open_pull_request(project: Project, report: Report, draft: bool = False) -> Opened:
    with locked(project.dir / ".publish.lock"):
        present = ready(project)
        title, text = description(project)
        block = evidence.render(project, present)
        sent = Published(head=present.head, base=present.base, title=title, description=text, evidence=block)
        if len(text) + len(block) + 2 > pulls.BODY_LIMIT:
            raise RelayError(
                f"{project.dir / 'pr.md'} is too long: GitHub takes {pulls.BODY_LIMIT:,} characters in all"
            )
        _wait_for_turn(project)
        target = destination(project)
        if target:
            opened = _on_github(project, target, sent, draft, report)
        else:
            opened = Opened(
                project.manifest.branch, title, f"{text}\n\n{block}", _push_if_possible(project, sent, report)
            )
        with project.edit() as state:
            state.published, state.deferred = sent, False
            if opened.number:
                state.pr = (state.pr or PullRef()).model_copy(update={"number": opened.number, "url": opened.url})
        verb = "opened" if opened.created else "updated"
        project.log("published", f"{verb} {opened.url}" if opened.url else f"finished {opened.branch}")
        if opened.number:
            keep_watched(project)
        phases.record_done(project, "open-pr")
    return opened


def _wait_for_turn(project: Project) -> None:
    manifest = project.manifest
    if manifest.hold and not project.state().published:
        with project.edit() as state:
            state.deferred = True
        raise Waiting(f"{project.slug} is ready, and there is nothing more to do for now: {manifest.hold}")
    if manifest.pool and not project.state().published and not pools.take(manifest.pool, project.slug):
        with project.edit() as state:
            state.deferred = True
        raise Waiting("every slot for a pull request is taken. End your turn: you will be woken when one is yours")
    if not base_is_pushed(project):
        message = f"{manifest.stacked_on}, which this is based on, has to be pushed first"
        raise RelayError(message, f"relay stack sync {manifest.parent}")


def _on_github(project: Project, target: Destination, sent: Published, draft: bool, report: Report) -> Opened:
    if problem := missing_token(project):
        raise problem
    manifest, state, repository = project.manifest, project.state(), target.repository
    pull = pulls.find(repository, target.head(manifest.branch))
    if pull and pull.state != "open":
        if state.pr and state.pr.number == pull.number:
            way_out = "start a new project for more work" if pull.state == "merged" else "reopen it on GitHub to go on"
            raise RelayError(f"{pull.url} is {pull.state}: {way_out}")
        pull = None  # from an earlier branch of the same name
    _push(project, sent)
    created = pull is None
    if pull is None:
        title, body = sent.title, f"{sent.description}\n\n{sent.evidence}"
        pull = pulls.create(repository, target.head(manifest.branch), manifest.base_branch, title, body, draft)
    else:
        pull = pulls.get(repository, pull.number)  # a push can be slow, and a person may have edited meanwhile
        title, body = _merged_with_edits(pull, state.published, sent, report)
        if (title, body) != (pull.title, pull.body):
            pulls.update(repository, pull.number, title=title if title != pull.title else None, body=body)
    return Opened(manifest.branch, title, body, True, pull.number, pull.url, created)


def _merged_with_edits(pull: PullRequest, last: Published | None, sent: Published, report: Report) -> tuple[str, str]:
    """`pr.md` replaces only text that is still as Relay left it."""
    before, after = evidence.split(pull.body)
    if last and before.strip() in (last.description, sent.description):
        before = f"{sent.description}\n\n"
    elif last and last.description != sent.description:
        report("The description was edited on GitHub, so it stays; the changes in pr.md were not applied")
    if before and not before.endswith("\n"):
        before += "\n\n"
    return sent.title if last and pull.title == last.title else pull.title, before + sent.evidence + after


def _push(project: Project, sent: Published) -> None:
    remote, last = remotes.choose(project.repo).push, project.state().published
    assert remote
    remotes.push(project.worktree, remote, project.manifest.branch, sent.head, ours=[last.head] if last else [])


def _push_if_possible(project: Project, sent: Published, report: Report) -> bool:
    if remotes.choose(project.repo).push is None:
        return False
    try:
        _push(project, sent)
    except RelayError as error:
        report(f"Not pushed: {error}")
        return False
    report(f"Pushed {project.manifest.branch}")
    return True


def _closing_line(project: Project, url: str) -> str:
    reference, target = github_remotes.parse_reference(url), destination(project)
    if reference is None:
        return f"Closes {url}"
    repository, _, number = reference
    return f"Closes {'' if target and target.repository == repository else repository.full_name}#{number}"
