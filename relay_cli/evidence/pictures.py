"""Upload the screenshots that a pull request's evidence shows."""

from pathlib import Path

from relay_cli import credentials
from relay_cli.comparisons.model import SideResult
from relay_cli.errors import RelayError
from relay_cli.evidence import proving
from relay_cli.projects import comparing, hosting, workspace
from relay_cli.projects.records import Project
from relay_cli.text import Progress

_PNG = b"\x89PNG"


def upload(project: Project, report: Progress) -> bool:
    """Attach those that the pull request lacks, and return whether any is new. Without one, it shows the text."""
    shown = [each for each in _outcomes(project) if credentials.HIDDEN not in credentials.hide(each.output)]
    names = {Path(each.picture).name for each in shown if each.picture} - project.state().uploaded.keys()
    if not names or (pull := hosting.pull_of(project)) is None:
        return False
    addresses = {}
    try:
        for name in sorted(names):
            png = (comparing.pictures(project) / name).read_bytes()
            if png.startswith(_PNG) and (address := hosting.forge(project).attach_picture(pull, name, png)):
                addresses[name] = address
    except (RelayError, OSError) as error:
        report(f"warning: a screenshot was not attached: {error}")
    with project.edit() as state:
        state.uploaded |= addresses
    return bool(addresses)


def _outcomes(project: Project) -> list[SideResult]:
    state = project.state()
    verdict, found = proving.known(project, state, workspace.change(project)), state.evidence.reproductions.values()
    compared = [each.compared for each in (verdict and verdict.criteria) or () if each.compared]
    compared += [each.first for each in found]
    return [*(side for each in compared for side in (each.before, each.after)), *(each.latest for each in found)]
