"""The block that ends a pull request's body: what Relay itself saw."""

from collections.abc import Sequence

from relay_cli import credentials
from relay_cli.projects.records import Project

START, END = "<!-- relay:evidence -->", "<!-- /relay:evidence -->"


def block(project: Project, paragraphs: Sequence[str]) -> str:
    own = [section(name, words) for name, words in project.manifest.sections.items()]
    return credentials.hide("\n\n".join([START, "---", *own, *paragraphs, END]))


def section(name: str, words: str) -> str:
    """Wrap a feature's part of the block in markers, so that it can be rewritten alone."""
    return f"<!-- relay:{name} -->\n{words}\n<!-- /relay:{name} -->"


def split(body: str) -> tuple[str, str]:
    """Return the text before and after the block."""
    start = body.rfind(START)
    if start < 0:
        return body, ""
    end = body.find(END, start)
    return body[:start], body[end + len(END) :] if end >= 0 else ""
