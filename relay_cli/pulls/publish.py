"""Push a project's branch and open its pull request, or bring that up to date."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass

from relay_cli import forges, markdown
from relay_cli.errors import RelayError, Waiting
from relay_cli.forges.model import Destination, PullChanges, PullRequest
from relay_cli.forges.protocol import Forge
from relay_cli.forges.snapshots import fingerprint
from relay_cli.git import remotes
from relay_cli.git.changes import Change
from relay_cli.projects import access, hosting, parents, upstream, watches
from relay_cli.projects.records import Project, Published, PullRef
from relay_cli.pulls import description, evidence
from relay_cli.store.locks import locked
from relay_cli.text import Progress


@dataclass(frozen=True)
class Opened:
    branch: str
    title: str
    body: str
    pushed: bool
    number: int | None = None
    url: str | None = None
    created: bool = False


@dataclass(frozen=True)
class PendingPush:
    """One commit that has passed the gates, with its description."""

    project: Project
    sent: Published

    @property
    def body(self) -> str:
        return f"{self.sent.description}\n\n{self.sent.evidence}"


def send(push: PendingPush, report: Progress, draft: bool) -> Opened:
    """Push one project and open or update its pull request. The caller holds `alone`."""
    return _send(push, _find_open_pull(push.project), report, draft)


def prepare(project: Project, present: Change, block: str) -> PendingPush:
    """Put together what to send, with `block` as its evidence. Raises `Waiting` if it is not this project's turn."""
    title, text = description.read(project)
    if len(text) + len(block) + 2 > (limit := hosting.forge(project).body_limit):
        raise RelayError(f"{project.dir / 'pr.md'} is too long: a description can have {limit:,} characters in all")
    _wait_for_turn(project)
    sent = Published(head=present.head, base=present.base, title=title, description=text, evidence=block)
    sent.amendments = len(project.state().amendments)
    return PendingPush(project, sent)


def send_together(pushes: Sequence[PendingPush], report: Progress) -> Iterator[Opened]:
    """Publish projects of one repository, each after its base, in one push if the remote accepts that."""
    with ExitStack() as held:
        for push in pushes:
            held.enter_context(alone(push.project))
        found = [_find_open_pull(push.project) for push in pushes]
        is_pushed = False
        if len(pushes) > 1:
            with suppress(RelayError):  # each is then pushed alone, and the one at fault says why
                is_pushed = _push(*pushes)
        for push, pull in zip(pushes, found, strict=True):
            yield _send(push, pull, report, is_pushed=is_pushed)


def alone(project: Project) -> AbstractContextManager[int]:
    return locked(project.dir / ".publish.lock")


def _wait_for_turn(project: Project) -> None:
    if project.state().published:
        return
    hold = project.manifest.hold
    held = hold and f"{project.slug} is ready, and there is nothing more to do for now: {hold}"
    if why := held or parents.of(project).claim_turn(project):
        with project.edit() as state:
            state.deferred = True
        raise Waiting(why)


def _find_open_pull(project: Project) -> PullRequest | None:
    """Return the project's open pull request. Call before pushing: a closed one cannot reopen after a force."""
    if (target := hosting.destination(project)) is None:
        return None
    if problem := hosting.missing_token(project):
        raise problem
    if (known := project.state().pr) is None:
        upstream.refuse_if_changed(project)
    forge = forges.of(target.repository)
    pull = forge.find_pull(target, project.remote_branch, known.number if known else None)
    if pull is None or pull.state == "open":
        return pull
    if known and known.number == pull.number:
        way_out = (
            "start a new project for more work" if pull.state == "merged" else f"reopen it on {forge.title} to go on"
        )
        raise RelayError(f"{pull.url} is {pull.state}: {way_out}")
    return None  # from an earlier branch of the same name


def _send(
    push: PendingPush, pull: PullRequest | None, report: Progress, draft: bool = False, is_pushed: bool = False
) -> Opened:
    project, sent, manifest = push.project, push.sent, push.project.manifest
    if not is_pushed:
        parents.of(project).check_push(project, sent.base)
        is_pushed = _push(push)
    if target := hosting.destination(project):
        opened = _send_to_forge(push, target, pull, draft, report)
    else:
        opened = Opened(manifest.branch, sent.title, push.body, is_pushed)
        if is_pushed:
            report(f"Pushed {manifest.branch}")
    with project.edit() as state:
        state.published, state.deferred = sent, False
        if opened.number:
            state.pr = (state.pr or PullRef()).model_copy(update={"number": opened.number, "url": opened.url})
    verb = "opened" if opened.created else "updated"
    project.log("published", f"{verb} {opened.url}" if opened.url else f"finished {opened.branch}")
    if opened.number:
        watches.set_hold(project.slug, project.state().hold)
        hosting.keep_watched(project)
    return opened


def _send_to_forge(
    push: PendingPush, target: Destination, pull: PullRequest | None, draft: bool, report: Progress
) -> Opened:
    project, sent, manifest = push.project, push.sent, push.project.manifest
    last, texts = project.state().published, [fingerprint(sent.title), fingerprint(sent.description)]
    earlier = [fingerprint(last.title), fingerprint(last.description)] if last else []
    with project.edit() as state:  # the forge may take a write whose answer never arrives
        ours = state.sent_texts = sorted({*state.sent_texts, *earlier, *texts})
    forge, created = forges.of(target.repository), pull is None
    if pull is None:
        pull = forge.open_pull(target, project.remote_branch, manifest.base_branch, sent.title, push.body, draft)
    else:  # a push can be slow, and a person may have edited meanwhile
        pull = forge.get_pull(target.repository, pull.number)
    title, body = _merged_with_edits(forge, pull, ours, last, sent, report)
    if (title, body) != (pull.title, pull.body):
        edits: PullChanges = {"body": body} if title == pull.title else {"title": title, "body": body}
        forge.update_pull(target.repository, pull.number, **edits)
    if title == sent.title and body.startswith(push.body) and len(ours) > len(texts):
        with project.edit() as state:  # from now on, an older text there is a person's choice
            state.sent_texts = texts
    return Opened(manifest.branch, title, body, True, pull.number, pull.url, created)


def _merged_with_edits(
    forge: Forge, pull: PullRequest, ours: list[str], last: Published | None, sent: Published, report: Progress
) -> tuple[str, str]:
    """Return the title and body to send, keeping a person's edits: only a text hashed in `ours` is replaced."""
    before, after = evidence.split(pull.body)
    if fingerprint(before.strip()) in ours:
        before = f"{sent.description}\n\n"
    elif last is None or last.description != sent.description:
        report(f"The description was edited on {forge.title}, so it stays; the changes in pr.md were not applied")
    before = markdown.with_blocks_closed(before)
    if before and not before.endswith("\n"):
        before += "\n\n"
    return sent.title if fingerprint(pull.title) in ours else pull.title, before + sent.evidence + after


def _push(*pushes: PendingPush) -> bool:
    """Push from the last project's worktree, so that a pre-push hook sees all the work. False with no remote."""
    top = pushes[-1].project
    if remote := top.remotes.push:
        with access.hooks_confined(top):
            remotes.push(top.worktree, remote, *map(_update, pushes))
        remotes.track(
            top.repo, remote, *(p.project.manifest.branch for p in pushes if not p.project.manifest.remote_branch)
        )
    return bool(remote)


def _update(push: PendingPush) -> remotes.Update:
    last = push.project.state().published
    return remotes.Update(push.project.remote_branch, push.sent.head, last.head if last else None)
