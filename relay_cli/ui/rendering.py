"""Templates. Everything is escaped, and Markdown gives no HTML, image or link."""

import re
import time
import zlib
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from relay_cli.flows import asking
from relay_cli.runs import trees
from relay_cli.sessions import presence
from relay_cli.stacks import views as stack_views
from relay_cli.text import counted, dollars, plain, span
from relay_cli.ui import acts, drawing
from relay_cli.views import summary

# Each state has a mark and is written out, so that colour is never the only sign.
_TONES = {
    (
        "good",
        "✓",
    ): "done merged ok passed approved completed fixed addressed skipped resolved proved answered guarded caught",
    ("busy", "●"): "in-progress working running dispatched active in-review run",
    ("calm", "○"): "idle unknown declined inert",
    ("next", "▶"): "ready",
    ("warn", "!"): "blocked dialog waiting held question decision approval attention feedback pending-approval "
    "important open flaky hold waived not-tried outdated limit draft not-committed conflict "
    "explained partly-proved not-proved marked untried",
    ("bad", "✕"): "failed interrupted rejected stuck critical closed altered in-doubt untested not-run missed",
}
_LOOKS = {state: look for look, states in _TONES.items() for state in states.split()}
_MARKDOWN = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])


def render(template: str, context: Mapping[str, Any]) -> bytes:
    return _TEMPLATES.get_template(template).render(context).encode(errors="replace")


def _plain(value: object) -> object:
    """Remove terminal escapes from one value. On a whole page, an unfinished escape would swallow the next tag."""
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _markdown(text: str, owner: str = "") -> Markup:
    # A table's alignment comes as an inline style, which the content security policy refuses.
    tokens, seen = _MARKDOWN.parse(plain(text)), Counter[str]()
    for place, token in enumerate(tokens):  # with ids, a live update leaves the blocks that stay alone
        if token.type in ("paragraph_open", "list_item_open"):
            words = next((later.content for later in tokens[place : place + 3] if later.type == "inline"), "")
            seen[name := _mark(f"{token.type} {words} {owner}")] += 1
            token.attrSet("id", f"text-{name}-{seen[name]}")
    html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    return Markup(re.sub(r'(<t[hd]) style="[^"]*"', r"\1", html))


def _mark(text: str) -> str:
    """Turn any text into something that can be a part of an element's id."""
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def _advice(text: str) -> list[tuple[str, bool]]:
    """Split advice into its parts, each with whether it is a command that runs as it stands."""
    parts = re.split(r"([,;] (?:or|then): |, (?=(?:or|which|unless|after|as|in) ))", text)
    return [(part, bool(re.match(r"(relay|git|GIT_EDITOR=true) ", part))) for part in parts]


def _document_named(text: str) -> str | None:
    found = re.search(r"\b(requirements|plan|verification|pr)\.md\b", text)
    return found[0] if found else None


def _duration(seconds: float) -> str:
    minutes = int(seconds // 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min" if minutes else f"{round(seconds, 1):g} s"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("relay_cli.ui"),
    autoescape=True,
    finalize=_plain,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "markdown": _markdown,
    "mark": _mark,
    "dollars": dollars,
    "tokens": trees.tokens,
    "standing": summary.standing,
    "adoption": summary.adoption,
    "layer_standing": stack_views.standing,
    "duration": _duration,
    "age": lambda stamp: span(time.time() - datetime.fromisoformat(stamp).timestamp()),
    "worker": presence.standing,
    "counted": counted,
    "preselected": asking.preselected,
    "advice": _advice,
    "document_named": _document_named,
    "number": "{:,}".format,
    "look": lambda state: _LOOKS.get(str(state).lower().replace(" ", "-"), ("calm", "○")),
    "words": lambda state: presence.WORDS.get(str(state), str(state).replace("-", " ")),
}
_TEMPLATES.tests["web_address"] = lambda text: bool(re.match(r"https?://", str(text)))
_TEMPLATES.globals["box_size"] = (drawing.WIDTH, drawing.HEIGHT)
_TEMPLATES.globals["fingerprint"] = acts.fingerprint
