"""Read the numbered criteria out of a Markdown document of requirements. No I/O."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from relay_cli.errors import RelayError
from relay_cli.text import plain

_LABEL_LEVEL = 7  # a line such as "**Criteria:**" ranks below every heading
# The titles to look for, best first. The document's own title may well end in "search criteria".
_TITLES = (
    r"^[\W\d]*acceptance\b",
    r"^[\W\d]*([\w-]+ )?criteria\W*$",
    r"^[\W\d]*(definition of done|done when)\W*$",
    r"^[\W\d]*requirements\W*$",
)
_OTHER_TITLE = re.compile(
    r"(?i)out of scope|not (in scope|covered|included|required)|non-?goal|exclu(ded|sions)|by hand"
    r"|to (verify|reproduce)"
    r"|^[\W\d]*(steps|notes?|(open )?questions|assumptions|(test )?plan|risks|decisions|files|background)\W*$"
)
_OWN_NUMBER = re.compile(r"\W*(?:AC[- ]?(\d{1,4})\W|(\d{1,4})[.)])[\s*_:.)]*(\D.*)")  # "**AC2:** text", "2. text"


class Title(NamedTuple):
    level: int
    text: str


class ItemList(NamedTuple):
    titles: tuple[Title, ...]  # that it stands under, outermost first
    texts: list[str]
    numbers: list[int]  # as written; empty for bullets
    is_list: bool = True  # and not a heading, a paragraph or a row that begins with a number

    @property
    def goes_on(self) -> bool:
        """Whether its numbers carry on from an earlier list's."""
        return bool(self.numbers) and self.numbers[0] > 1


def criteria(requirements: str) -> dict[str, str]:
    """Return the criteria by the numbers that they are written with. A group that starts again is counted on."""
    found: dict[int, str] = {}
    for group in _criteria_lists(requirements):
        numbers = group.numbers or [1]
        if len(set(numbers)) == 1:  # bullets, or "1." before every item
            numbers = list(range(numbers[0], numbers[0] + len(group.texts)))
        if twice := next((number for number in numbers if numbers.count(number) > 1), None):
            raise RelayError(f"requirements.md: two criteria have the number {twice}. Give each its own")
        if any(number in found for number in numbers):
            numbers = list(range(max(found) + 1, max(found) + 1 + len(group.texts)))
        found |= zip(numbers, group.texts, strict=True)
    return {str(number): text for number, text in found.items()}


def _criteria_lists(requirements: str) -> list[ItemList]:
    """Return the lists under a title about criteria or, with no such title, the first numbered list."""
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    text = plain(requirements).replace("\N{NO-BREAK SPACE}", " ")  # pasted text has these, and Markdown sees no list
    groups = list(_lists(SyntaxTreeNode(MarkdownIt().enable("table").parse(text)), ()))
    for pattern in _TITLES:
        under = [group for group in groups if _is_under(group, pattern)]
        if pattern == _TITLES[-1]:  # as the document's own title, it says nothing of the sections below
            under = [group for group in under if group.numbers and re.search(f"(?i){pattern}", group.titles[-1].text)]
        if numbered_titles := [group for group in under if not group.is_list]:
            return numbered_titles  # the lists between them are details
        if under:
            with_numbers = {group.titles for group in under if group.numbers}
            return [group for group in under if group.numbers or group.titles not in with_numbers]
    numbered = [group for group in groups if group.numbers and group.is_list]
    return [*numbered[:1], *takewhile(lambda group: group.goes_on, numbered[1:])]


def _is_under(group: ItemList, pattern: str) -> bool:
    """Whether the nearest title that says what the list is for matches the pattern."""
    for title in reversed(group.titles):
        if re.search(pattern, title.text, re.IGNORECASE):
            return True
        if _OTHER_TITLE.search(title.text) and not group.goes_on:
            return False
    return False


def _lists(parent: Any, outer: tuple[Title, ...]) -> Iterator[ItemList]:
    own: tuple[Title, ...] = ()
    for block in parent.children:
        text = _first_text(block)
        if title := _title(block, text):
            own = (*(above for above in own if above.level < title.level), title)
        titles = (*outer, *own)
        if block.type in ("heading", "paragraph") and not _names_a_section(text):
            yield from _with_own_numbers(titles, [text], is_list=False)
        elif block.type == "table":
            rows = [[*map(_first_text, row.children)] for row in block.walk() if row.type == "tr"][1:]
            yield from _with_own_numbers(titles, [f"{first}. {' '.join(rest)}" for first, *rest in rows], is_list=False)
        elif block.type == "ordered_list":
            yield ItemList(titles, [*map(_first_text, block.children)], [int(item.info) for item in block.children])
        elif block.type == "bullet_list":
            yield from _bullets(block, titles)
        elif block.type == "blockquote":
            yield from _lists(block, titles)


def _bullets(block: Any, titles: tuple[Title, ...]) -> Iterator[ItemList]:
    """Bullets are items, and the lists within them details, unless the bullets only label those lists."""
    inner = [[group for group in _lists(item, titles) if group.is_list] for item in block.children]
    are_labels = all(any(group.numbers for group in groups) for groups in inner)
    yield from (group for groups in inner for group in groups if are_labels or group.titles != titles)
    if not are_labels:
        texts = [*map(_first_text, block.children)]
        yield from _with_own_numbers(titles, texts, is_list=True) or [ItemList(titles, texts, [])]


def _with_own_numbers(titles: tuple[Title, ...], texts: list[str], is_list: bool) -> list[ItemList]:
    """Return the texts as one list if each begins with a number, and else no list."""
    found = [match for text in texts if (match := _OWN_NUMBER.fullmatch(text))]
    if not found or len(found) < len(texts):
        return []
    numbers = [int(match[1] or match[2]) for match in found]
    return [ItemList(titles, [match[3].removesuffix("**") for match in found], numbers, is_list)]


def _title(block: Any, text: str) -> Title | None:
    """Return the heading or label that a block is. A sentence is neither."""
    if block.type == "heading":
        return Title(int(block.tag[1]), text)
    is_label = block.type == "paragraph" and len(text) < 60 and not text.endswith(".") and _names_a_section(text)
    return Title(_LABEL_LEVEL, text) if is_label else None


def _names_a_section(text: str) -> bool:
    return bool(_OTHER_TITLE.search(text)) or any(re.search(pattern, text, re.IGNORECASE) for pattern in _TITLES)


def _first_text(node: Any) -> str:
    return next((" ".join(each.content.split()) for each in node.walk() if each.type == "inline"), "")
