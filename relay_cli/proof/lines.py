"""Account for each changed line, from the observations. No I/O, and no sentences."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from relay_cli.config.models import Record
from relay_cli.proof.observations import Broken, FileLines, Observation, StatementRun

State = Literal["guarded", "inert", "run", "marked", "untested", "not run", "untried"]
TO_READ = ("not run", "untested", "marked", "untried")  # most pressing first
NOTICED = ("caught", "exit code")


class ChangedLine(Record):
    path: str
    line: int
    state: State
    tests: list[str] = Field(default_factory=list)  # the first of those that run it
    test_count: int = 0
    is_removal: bool = False  # the line itself has not changed, but something beside it was taken out


def account(seen: Sequence[Observation], doubted: Sequence[Observation]) -> list[ChangedLine]:
    """`doubted` are the observations that raise a doubt."""
    tried: dict[tuple[str, int], list[Broken]] = defaultdict(list)
    emptied: dict[str, list[Broken]] = defaultdict(list)
    for fact in seen:
        if isinstance(fact, Broken):
            if fact.kind == "emptied" and fact.function:
                emptied[fact.path].append(fact)
            for number in range(fact.lines[0], fact.lines[1] + 1):
                tried[fact.path, number].append(fact)
    in_doubt, found = set(map(id, doubted)), []
    for file in (fact for fact in seen if isinstance(fact, FileLines)):
        spots = {number: spot for spot in file.ran for number in spot.lines}
        whole = _of_emptied_functions(file, emptied[file.path])
        for number in file.changed:
            spot, own = spots.get(number), [each for each in tried[file.path, number] if each.kind != "removal"]
            own = own or whole.get(number, [])
            state = "untried" if file.is_unread else _state(spot, own, in_doubt)
            tests, count = (spot.tests, spot.test_count) if spot else ([], 0)
            found.append(ChangedLine(path=file.path, line=number, state=state, tests=tests, test_count=count))
    for fact in seen:
        if isinstance(fact, Broken) and fact.kind == "removal" and fact.outcome == "missed":
            found.append(ChangedLine(path=fact.path, line=fact.lines[0], state="untested", is_removal=True))
    return sorted(found, key=lambda line: (line.path, line.line))


def _of_emptied_functions(file: FileLines, emptied: Sequence[Broken]) -> dict[int, list[Broken]]:
    """By line. Unnoticed, an emptied function speaks for all its statements; noticed, only for its sole one."""
    spots: dict[str | None, list[StatementRun]] = defaultdict(list)
    for spot in file.ran:
        spots[spot.function].append(spot)
    return {
        number: [fact]
        for fact in emptied
        if fact.outcome == "missed" or len(spots[fact.function]) == 1
        for spot in spots[fact.function]
        for number in spot.lines
    }


def _state(spot: StatementRun | None, tried: Sequence[Broken], in_doubt: set[int]) -> State:
    if spot is None:
        return "inert"
    if spot.is_reached is False:
        return "not run"
    if missed := [each for each in tried if each.outcome == "missed"]:
        return "untested" if in_doubt.intersection(map(id, missed)) else "marked"
    if spot.is_waiting:  # the budget ran out before each of its mutants was judged
        return "untried"
    if any(each.outcome in NOTICED for each in tried):
        return "guarded"
    return "run" if spot.is_reached else "untried"


def to_read(lines: Sequence[ChangedLine]) -> list[tuple[str, int, int]]:
    """Each run of lines that no test vouches for, as a path with its first and last line. The worst come first."""
    runs: list[tuple[int, str, int, int]] = []
    for line in (each for each in lines if each.state in TO_READ):
        rank = TO_READ.index(line.state)
        if runs and runs[-1][1] == line.path and line.line - runs[-1][3] <= 1:
            runs[-1] = (min(rank, runs[-1][0]), line.path, runs[-1][2], line.line)
        else:
            runs.append((rank, line.path, line.line, line.line))
    return [run[1:] for run in sorted(runs)]
