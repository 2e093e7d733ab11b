"""Find the runs of lines in which two versions of a file differ, and undo them. No I/O."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple


class Hunk(NamedTuple):
    old: Sequence[int]  # line numbers, from 0
    new: Sequence[int]
    at: int  # the line of the new file before which the old ones go back in


class Edit(NamedTuple):
    """Put `text` in place of the lines from `start` up to `stop`."""

    start: int
    stop: int
    text: bytes


class Match(NamedTuple):
    old: int
    new: int
    size: int


def of_files(old: Sequence[bytes], new: Sequence[bytes]) -> list[Hunk]:
    """Compare every line."""
    return between(old, range(len(old)), new, range(len(new)))


def between(old: Sequence[bytes], of_old: Sequence[int], new: Sequence[bytes], of_new: Sequence[int]) -> list[Hunk]:
    """Compare the numbered lines. Blank ones are not matched, as they would cut one edit into meaningless parts."""
    before, after = [n for n in of_old if old[n].strip()], [n for n in of_new if new[n].strip()]
    same = matches([old[n].rstrip() for n in before], [new[n].rstrip() for n in after])
    found, old_start, new_start = [], 0, 0
    for match in [*same, Match(len(before), len(after), 0)]:
        removed, added = before[old_start : match.old], after[new_start : match.new]
        if removed or added:
            line_after_match = after[new_start - 1] + 1 if new_start else 0
            at = added[0] if added else line_after_match
            found.append(Hunk(_with_blanks(removed, of_old), _with_blanks(added, of_new), at))
        old_start, new_start = match.old + match.size, match.new + match.size
    return found


def undoing(hunks: Iterable[Hunk], old: Sequence[bytes]) -> Iterator[Edit]:
    for hunk in hunks:
        yield Edit(hunk.at, hunk.at, b"".join(old[number].removesuffix(b"\n") + b"\n" for number in hunk.old))
        yield from (Edit(number, number + 1, b"") for number in hunk.new)


def matches(old: Sequence[bytes], new: Sequence[bytes]) -> list[Match]:
    """Return the blocks that `difflib.SequenceMatcher` does with no junk, which takes minutes where lines repeat.

    Each line becomes one character, so that the search is `str.find`'s. All the longest blocks are taken in one pass.
    """
    if old == new:
        return [Match(0, 0, len(old))] if old else []
    letters = {line: chr(number) for number, line in enumerate(dict.fromkeys([*old, *new]))}
    left, right = "".join(map(letters.__getitem__, old)), "".join(map(letters.__getitem__, new))
    found, waiting = [], [(0, len(left), 0, len(right))]
    while waiting:
        old_start, old_stop, new_start, new_stop = waiting.pop()
        size = _longest(left[old_start:old_stop], right[new_start:new_stop])
        if not size:
            continue
        while first := _first_match(left[old_start:old_stop], right[new_start:new_stop], size):
            match = Match(old_start + first.old, new_start + first.new, size)
            found.append(match)
            waiting.append((old_start, match.old, new_start, match.new))
            old_start, new_start = match.old + size, match.new + size
        waiting.append((old_start, old_stop, new_start, new_stop))
    return sorted(found)


def _longest(left: str, right: str) -> int:
    """Return the length of the longest text that is in both."""
    sizes = range(1, min(len(left), len(right)) + 1)
    return bisect_left(sizes, True, key=lambda size: _first_match(left, right, size) is None)


def _first_match(left: str, right: str, size: int) -> Match | None:
    start = 0
    while start + size <= len(left):
        if (place := right.find(left[start : start + size])) >= 0:
            return Match(start, place, size)
        start += _skip(left[start : start + size], right)
    return None


def _skip(missing: str, right: str) -> int:
    """Return how far the search can move on: no text that holds a missing end of this one can match."""
    return bisect_left(range(len(missing)), True, key=lambda start: missing[start:] in right)


def _with_blanks(numbers: Sequence[int], among: Sequence[int]) -> Sequence[int]:
    return among[bisect_left(among, numbers[0]) : bisect_right(among, numbers[-1])] if numbers else []
