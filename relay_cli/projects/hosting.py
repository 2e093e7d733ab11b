"""A project on its forge: its repository, its pull request, and the watch on that."""

from dataclasses import asdict, replace

from relay_cli import forges
from relay_cli.config import user
from relay_cli.errors import RelayError
from relay_cli.forges import remotes as forge_remotes
from relay_cli.forges.model import Destination, PullId
from relay_cli.forges.protocol import Forge
from relay_cli.projects import watches
from relay_cli.projects.records import Project, PullRef
from relay_cli.projects.watches import Watch


def destination(project: Project) -> Destination | None:
    """Return where the project's pull request is, or will open. A change of remotes does not move an open one."""
    target, known = project.destination, project.state().pr
    opened = forge_remotes.parse_reference(known.url) if target and known and known.url else None
    return replace(target, repository=opened.repository) if target and opened else target


def forge(project: Project) -> Forge:
    """Return the forge that the project's pull request opens on, or plain git."""
    target = destination(project)
    return forges.at(target.repository.host if target else None)


def missing_token(project: Project) -> RelayError | None:
    target = destination(project)
    return forges.of(target.repository).missing_token(target.repository.host) if target else None


def files_url(project: Project, commit: str) -> str | None:
    """The web address under which a commit's files are."""
    target = destination(project)
    return forges.of(target.source).files_url(target.source, commit) if target else None


def pull_of(project: Project) -> PullId | None:
    """Return the project's pull request, if it has one."""
    known = project.state().pr
    target = destination(project) if known and known.number else None
    return PullId(target.repository, known.number) if target and known and known.number else None


def require_pull(project: Project) -> PullId:
    if pull := pull_of(project):
        return pull
    raise RelayError(f"{project.slug} has no pull request", f"relay pr open -p {project.slug}")


def watch_for(project: Project) -> Watch:
    """Return a new watch on the project's pull request."""
    pull, known = require_pull(project), project.state().pr or PullRef()
    return Watch(slug=project.slug, number=pull.number, url=known.url or "", **asdict(pull.repository))


def keep_watched(project: Project) -> None:
    """Start watching the project's pull request, unless the user has stopped that or turned it off."""
    known, watch = project.state().pr, watches.read(project.slug)
    if (
        known
        and known.number
        and (watch.active or watch.url != known.url if watch else user.load().watch_pull_requests)
    ):
        watches.start(watch_for(project))
