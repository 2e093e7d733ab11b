"""What Relay needs to know of a test runner."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from relay_cli.ecosystems.protocol import Package
from relay_cli.text import plain

MESSAGE_LIMIT = 500

Status = Literal["passed", "failed", "skipped"]
# Why a test failed: it "ran" and found fault, it asked for a "missing name", or its file was "not loaded" or not built
Cause = Literal["ran", "missing name", "not loaded"]
_MISSING_NAME = re.compile(
    r"\A\W*(ImportError|ModuleNotFoundError|NameError|ReferenceError)\b"
    r"|\A\W*AttributeError: (?!'(NoneType|bool|int|float|str|bytes|list|tuple|set|dict)')"  # no change adds to these
    r".*(has no attribute|does not have the attribute)"
    r"|\A\W*TypeError: .*(unexpected keyword argument|positional arguments? but|is not a (function|constructor))"
    r"|\A.*(Cannot find (module|package)|does not provide an export named)"
    r"|\ANoMethodError: (?!.* for (nil|an instance of (String|Integer|Array|Hash)\b))undefined method|\ALoadError: "
    r"|\AError: (Call to undefined (function|method)|Class \S+ not found)"
)


class Selection(NamedTuple):
    """Which tests are wanted. A runner that cannot choose runs more."""

    only: Sequence[str] | None = None  # test files, from the repository's root; None for all
    left_out: Sequence[str] = ()  # the other test files
    stops_early: bool = False  # at the first failure
    past_load_errors: bool = False  # a file that cannot load must not keep the others from running

    @property
    def may_stop(self) -> bool:
        """Whether to ask a runner to stop at a failure, where it counts a file that cannot load as one."""
        return self.stops_early and not self.past_load_errors


@dataclass(frozen=True)
class CheckRun:
    """One run of one check. The command may be an ecosystem's own, or anything that the repository or agent wrote."""

    command: str  # for the shell, in `checkout`
    env: Mapping[str, str]  # the whole environment
    checkout: Path
    reports: Path  # an empty folder that the command may write to
    changed: Sequence[str]  # the files that the change adds or edits
    other_checkouts: Sequence[Path]  # of the same repository; `checkout` may be inside one
    selection: Selection = field(default_factory=Selection)
    show: Callable[[bytes], bytes] | None = None  # turns a line of output into what the log and the user get


@dataclass(frozen=True)
class Case:
    """One test's result."""

    name: str  # unique in its package, and the same in every checkout
    status: Status
    cause: Cause = "ran"
    file: str = ""  # from the repository's root; empty if unknown
    id: str = ""  # by which its runner selects it; empty if the runner has no such name for it
    message: str = ""  # why it failed or was skipped


def message_of(text: str) -> str:
    """Make a runner's words fit for `Case.message`."""
    message = plain(text).strip().encode(errors="replace").decode()  # JSON can hold half of a surrogate pair
    return message if len(message) <= MESSAGE_LIMIT else message[: MESSAGE_LIMIT - 1] + "…"


def cause_of(failure: str) -> Cause:
    """Tell from a failure's message whether the test got no further than asking for something that is not there."""
    return "missing name" if _MISSING_NAME.search(failure) else "ran"


def told_apart(cases: Iterable[Case]) -> list[Case]:
    """Number the tests whose runner gives them the same name, or none."""
    seen, found = Counter[str](), []
    for case in cases:
        seen[case.name] += 1
        is_plain = case.name and seen[case.name] == 1
        found.append(case if is_plain else replace(case, name=f"{case.name} ({seen[case.name]})".strip()))
    return found


class Obstacle(NamedTuple):
    """Why a check could not run."""

    reason: str  # "the module yaml is not installed"
    remedy: str  # "add it to the package's dependencies"
    is_lack_of_tests: bool = False  # the runner worked, and found no test or skipped them all


Obstacles = Sequence[tuple[str, str, str]]  # a pattern in the output, the reason, and the remedy


def obstacle_in(output: str, known: Obstacles) -> Obstacle | None:
    """The first of them that the output shows."""
    found = (Obstacle(reason, remedy) for pattern, reason, remedy in known if re.search(pattern, output, re.M))
    return next(found, None)


@dataclass(frozen=True)
class RunnerReport:
    """What a finished run showed. Everything is empty where the runner took no part."""

    cases: Sequence[Case] | None = None  # None with no report, and empty when a runner found no test
    obstacle: Obstacle | None = None  # counts only if the command failed
    is_local: bool = False  # the changed code is known to have come from `checkout`
    elsewhere: str | None = None  # "humanize was imported from /home/me/humanize/src"
    redirect: Mapping[str, str] = field(default_factory=dict)  # folders to put first in these variables, to mend that
    adds_chosen_files: bool = False  # to those that its command names, so a `Selection` may make it run more


class Runner(Protocol):
    ecosystem: str  # the name of the one whose packages it is given

    def instrument(self, run: CheckRun, packages: Sequence[Package]) -> CheckRun:
        """Have the runner write its report to `run.reports`. This must not change whether the command passes."""

    def read(self, run: CheckRun, packages: Sequence[Package], output: str) -> RunnerReport:
        """Judge a finished run by its reports and its output, of which the middle is missing past 10 MB."""
