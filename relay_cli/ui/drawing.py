"""Lay a graph out in columns, from left to right. No I/O."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

WIDTH, HEIGHT, ACROSS, DOWN, MARGIN = 190, 52, 72, 20, 14


@dataclass
class Box:
    id: str
    label: str
    state: str
    link: str | None
    x: int = 0
    y: int = 0


@dataclass(frozen=True)
class Arrow:
    path: str
    label: str
    x: int
    y: int
    is_taken: bool


@dataclass(frozen=True)
class Drawing:
    boxes: Sequence[Box]
    arrows: Sequence[Arrow]
    width: int
    height: int


def lay_out(
    boxes: Sequence[Box], links: Sequence[tuple[str, str, str]], taken: Collection[tuple[str, str]] = ()
) -> Drawing:
    by_id, rows = {box.id: box for box in boxes}, Counter[int]()
    links = [link for link in links if link[0] in by_id and link[1] in by_id]
    for name, column in _columns(list(by_id), links).items():
        by_id[name].x, by_id[name].y = MARGIN + column * (WIDTH + ACROSS), MARGIN + rows[column] * (HEIGHT + DOWN)
        rows[column] += 1
    arrows = [_arrow(by_id[source], by_id[target], label, (source, target) in taken) for source, target, label in links]
    width, height = (max((getattr(box, axis) for box in boxes), default=0) for axis in "xy")
    return Drawing(boxes, arrows, width + WIDTH + MARGIN, height + HEIGHT + 2 * MARGIN)


def _columns(names: list[str], links: Sequence[tuple[str, str, str]]) -> dict[str, int]:
    """Give each box a column.

    Each goes after all that lead to it. Where a cycle leaves none free, the earliest goes next.
    """
    sources: dict[str, set[str]] = {name: set() for name in names}
    for source, target, _ in links:
        sources[target] |= {source} - {target}
    placed: dict[str, int] = {}
    while sources:
        name = next((name for name, before in sources.items() if before <= placed.keys()), next(iter(sources)))
        placed[name] = max((placed[other] + 1 for other in sources.pop(name) if other in placed), default=0)
    return placed


def _arrow(source: Box, target: Box, label: str, is_taken: bool) -> Arrow:
    x1, y1, x2, y2 = source.x + WIDTH, source.y + HEIGHT // 2, target.x - 2, target.y + HEIGHT // 2
    if target.x - source.x == WIDTH + ACROSS:
        bend = ACROSS // 2
        return Arrow(
            f"M{x1} {y1}C{x1 + bend} {y1} {x2 - bend} {y2} {x2} {y2}",
            label,
            x2 - bend // 2 - 10,
            y2 - 9 if y2 <= y1 else y2 + 16,
            is_taken,
        )
    # Backwards, or past other columns: round underneath, in the gap between two rows.
    x1, y1, x2, y2 = source.x + WIDTH * 2 // 3, source.y + HEIGHT, target.x + WIDTH // 3, target.y + HEIGHT + 2
    low = max(y1, y2) + DOWN * 2 // 3
    return Arrow(f"M{x1} {y1}V{low}H{x2}V{y2}", label, (x1 + x2) // 2, low + 11, is_taken)
