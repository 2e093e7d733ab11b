"""Read the numbered criteria out of a Markdown document of requirements. No I/O."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from relay_cli.errors import RelayError
from relay_cli.text import plain

_LABEL_LEVEL = 7  # a line such as "**Criteria:**" ranks below every heading
# The titles to look for, best first. "Search criteria" may be a feature's name.
_TITLES = (r"^[\W\d]*acceptance\b", r"criteri\w+\W*$", r"criteri|acceptance")
_OTHER_TITLE = re.compile(
    r"(?i)^[\W\d]*(out of scope|not in scope|non-?goals?|steps|notes?|(open )?questions|assumptions|plan|risks)\b"
)


class Title(NamedTuple):
    level: int
    text: str


class ItemList(NamedTuple):
    """One list, with the titles that it stands under, outermost first."""

    titles: tuple[Title, ...]
    node: Any

    @property
    def is_numbered(self) -> bool:
        return bool(self.node.type == "ordered_list")


def criteria(requirements: str) -> dict[str, str]:
    """Return the criteria by the numbers that they are written with. A group that starts again is counted on."""
    found: dict[str, str] = {}
    for group in _criteria_groups(requirements):
        items = group.node.children
        numbers = [int(item.info or 1) for item in items]
        if len(set(numbers)) == 1:  # bullets, or "1." before every item
            numbers = list(range(numbers[0], numbers[0] + len(items)))
        if twice := next((number for number in numbers if numbers.count(number) > 1), None):
            raise RelayError(f"requirements.md: two criteria have the number {twice}. Give each its own")
        if any(str(number) in found for number in numbers):
            last = max(map(int, found))
            numbers = list(range(last + 1, last + 1 + len(items)))
        found |= {str(number): _first_text(item) for number, item in zip(numbers, items, strict=True)}
    return found


def _criteria_groups(requirements: str) -> list[ItemList]:
    """Return the lists under a title about criteria or, with no such title, the first numbered list."""
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    text = plain(requirements).replace("\N{NO-BREAK SPACE}", " ")  # pasted text has these, and Markdown sees no list
    groups = list(_groups(SyntaxTreeNode(MarkdownIt().parse(text)), ()))
    for pattern in _TITLES:
        if under := [group for group in groups if _is_under(group, pattern)]:
            return [group for group in under if group.is_numbered] or under
    numbered = [group for group in groups if group.is_numbered]
    return [*numbered[:1], *takewhile(lambda group: group.node.attrs.get("start", 1) != 1, numbered[1:])]


def _is_under(group: ItemList, pattern: str) -> bool:
    """Whether the nearest title that says what the list is for matches the pattern."""
    for title in reversed(group.titles):
        if re.search(pattern, title.text, re.IGNORECASE):
            return True
        if _OTHER_TITLE.match(title.text):
            return False
    return False


def _groups(parent: Any, outer: tuple[Title, ...]) -> Iterator[ItemList]:
    titles: tuple[Title, ...] = ()
    for block in parent.children:
        if title := _title(block):
            titles = (*(above for above in titles if above.level < title.level), title)
        elif block.type == "ordered_list":
            yield ItemList((*outer, *titles), block)
        elif block.type == "bullet_list":
            inner = [group for item in block.children for group in _groups(item, (*outer, *titles))]
            yield from (ItemList((*outer, *titles), block), *(g for g in inner if g.is_numbered or _is_titled(g)))
        elif block.type == "blockquote":
            yield from _groups(block, (*outer, *titles))


def _is_titled(group: ItemList) -> bool:
    """Whether a list within a bullet has a label of its own about criteria. Other such lists are details."""
    return bool(group.titles) and group.titles[-1].level >= _LABEL_LEVEL and "criteri" in group.titles[-1].text.lower()


def _title(block: Any) -> Title | None:
    """Return the heading or label that a block is. A sentence that leads into a list is neither."""
    text = _first_text(block) if block.type in ("heading", "paragraph") else ""
    if block.type == "heading":
        return Title(int(block.tag[1]), text)
    if not 0 < len(text) < 60:
        return None
    names_a_section = _OTHER_TITLE.match(text) or re.search(_TITLES[-1], text, re.IGNORECASE)
    return Title(_LABEL_LEVEL, text) if names_a_section else None


def _first_text(node: Any) -> str:
    return next((" ".join(each.content.split()) for each in node.walk() if each.type == "inline"), "")
