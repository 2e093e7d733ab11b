"""Keep text as text. GitLab runs a line such as `/merge` in a description or a comment as a command."""

import re

from relay_cli.forges import rest

_COMMAND = r"(?=\\*/\w+(?:\s|$))"


def escape(text: str) -> str:
    """Put a backslash before each line that could be a command. Markdown hides it, except in a code block."""
    return re.sub(rf"^{_COMMAND}", r"\\", text.replace("\r", ""), flags=re.MULTILINE)


def unescape(text: str | None) -> str:
    return re.sub(rf"^\\{_COMMAND}", "", rest.text(text), flags=re.MULTILINE)
