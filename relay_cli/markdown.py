"""Write Markdown in which other people's words stay words, and no secret among them is copied."""

import re

from relay_cli import credentials
from relay_cli.text import one_line


def with_blocks_closed(markdown: str) -> str:
    """Close a code fence, comment or fold that is left open at the end, which would swallow whatever follows it."""
    if not re.search(r"```|~~~|<", markdown):
        return markdown
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().parse(f"{markdown}\n\nnext")
    last, closing = tokens[-1], []
    if last.type == "fence":
        closing.append(last.markup)
    elif last.type == "html_block":
        opening = re.match(r"\s*<(!--|\?|!\[CDATA\[|!|\w+)", last.content)
        name = opening[1] if opening else "!--"
        closing.append({"!--": "-->", "?": "?>", "![CDATA[": "]]>", "!": ">"}.get(name, f"</{name}>"))
    parts = (part for token in tokens for part in (token, *(token.children or ())) if part.type.startswith("html"))
    html = re.sub(r"(?s)<!--.*?(-->|$)", "", "".join(part.content for part in parts)).lower()
    closing += ["\n</details>"] * (html.count("<details") - html.count("</details"))
    return "\n".join([markdown.rstrip("\n"), *closing]) if closing else markdown


def text(words: str, limit: int = 400) -> str:
    """One line that GitHub shows as written: no markup, no mention, no way to close the block or an issue."""
    line = one_line(re.sub(r"[\x00-\x1f\x7f]", " ", credentials.hide(words)), limit)
    line = re.sub(r"([\\`*_\[\]|~])", r"\\\1", line).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"([@#])(?=\w)", r"\1&#8203;", line)


def code(words: str) -> str:
    line = one_line(credentials.hide(words), 400)
    return f"<code>{text(line)}</code>" if re.search(r"[`|<]", line) else f"`{line}`"


def prose(words: str, limit: int = 400) -> str:
    """Like `text`, except that what is between backticks is shown as code."""
    parts = re.split(r"`([^`]+)`", one_line(credentials.hide(words), limit))
    return "".join(code(part) if place % 2 else text(f".{part}.", limit + 2)[1:-1] for place, part in enumerate(parts))
