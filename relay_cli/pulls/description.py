"""The title and body that the agent wrote in `pr.md`."""

import re

from relay_cli import credentials, markdown
from relay_cli.errors import RelayError
from relay_cli.forges import remotes as forge_remotes
from relay_cli.projects import hosting
from relay_cli.projects.records import Project
from relay_cli.pulls import evidence


def read(project: Project) -> tuple[str, str]:
    """Return the title and body in `pr.md`."""
    credentials.refuse(written := project.require_text("pr.md"), str(project.dir / "pr.md"))
    first, _, rest = written.partition("\n")
    title = re.sub(r"^#+(\s+|$)", "", first.strip())
    limit = hosting.forge(project).title_limit
    if not 0 < len(title) <= limit:
        raise RelayError(f"{project.dir / 'pr.md'}: the first line is the title, of 1 to {limit} characters")
    body = "".join(evidence.split(re.sub(r"\A=+\n", "", rest))).strip()  # only Relay writes the evidence
    body = markdown.with_blocks_closed(body)
    if project.manifest.issue:
        body = f"{body}\n\n{_closing_line(project, project.manifest.issue)}".strip()
    return title, body


def _closing_line(project: Project, url: str) -> str:
    reference, target = forge_remotes.parse_reference(url), hosting.destination(project)
    if reference is None:
        return f"Closes {url}"
    repository, _, number = reference
    return f"Closes {'' if target and target.repository == repository else repository.full_name}#{number}"
