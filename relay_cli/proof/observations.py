"""The facts that experiments and scans find, as data. `judge` draws doubts from them, and `wording` sentences."""

from typing import Annotated, Literal

from pydantic import Field

from relay_cli.config.models import Record

# How a run ended, if not with a result for its tests
Mishap = Literal["could not run", "crashed", "timed out", "out of memory", "killed", "no time"]
Cause = (
    Mishap
    | Literal[
        "no check",
        "stateful",
        "network",
        "maybe network",
        "folder",
        "copied files",
        "fails on the base",
        "fails anyway",
        "not loaded",
    ]
    | Literal["not built", "refuses edits", "too large", "not code", "runs no test", "not run", "skipped"]
)
# What was not tried. "pieces" are mutants: stored reports and `--json` have that word.
Part = Literal["change", "some tests", "changed tests", "old code", "old tests", "pieces", "files"]
MutantOutcome = Literal["caught", "exit code", "missed", "not built", "refuses edits"] | Mishap
MutationKind = Literal[
    "small edit",  # these four bring back what was there before
    "removal",
    "rewrite",
    "undone",  # an edit to a file that Relay cannot parse
    "emptied",  # a new function or file does nothing
    "result",  # these break a new line: it returns something else,
    "value",  # assigns something else,
    "statement",  # is left out,
    "never",  # has a condition that is always false,
    "always",  # or true,
    "part",  # ignores a part of its condition,
    "boundary",  # or has `<` for `<=`
]


class Changed(Record):
    """The most that the change touches."""

    fact: Literal["changed"] = "changed"
    what: Literal["code", "data", "tests", "inert"]
    fingerprint: str  # of what its code does


class NoTests(Record):
    fact: Literal["no tests"] = "no tests"


class Unconfined(Record):
    fact: Literal["unconfined"] = "unconfined"
    limit: str  # what the system could not refuse


class TestsPass(Record):
    """The new tests on the new code, in a clean checkout."""

    fact: Literal["tests pass"] = "tests pass"
    count: int  # 0 if the runner names none
    is_whole_suite: bool


class NotTried(Record):
    fact: Literal["not tried"] = "not tried"
    part: Part
    cause: Cause
    names: list[str] = Field(default_factory=list)  # the tests, checks, files or mutants; only the first of many
    count: int = 0  # of mutants or files
    detail: str = ""  # what the runner or the system said
    remedy: str = ""
    paths: list[str] = Field(default_factory=list)  # the folders or files that the cause is about
    is_lasting: bool = False  # the cause lies in the repository or the machine, not in this change
    log: str | None = None


class Unclean(Record):
    """What fails on the new code in a clean checkout, and not on the base."""

    fact: Literal["unclean"] = "unclean"
    tests: list[str]
    problem: str | None = None
    refused: NotTried | None = None  # what the sandbox kept from the run, which may or may not be the cause
    passes_in_worktree: bool = False
    ignored: list[str] = Field(default_factory=list)  # files that the worktree has, and a clean checkout lacks
    log: str | None = None


class OldCode(Record):
    """The new tests on the old code."""

    fact: Literal["old code"] = "old code"
    failed: list[str] = Field(default_factory=list)
    passed: list[str] = Field(default_factory=list)
    unable: list[str] = Field(default_factory=list)  # for want of the new code
    failed_commands: list[str] = Field(default_factory=list)  # checks that name no tests
    needs_new_code: bool = False  # some test could not even start
    skipped: list[str] = Field(default_factory=list)  # of the changed tests
    changes_tests: bool = False
    log: str | None = None


class OldTestsPass(Record):
    fact: Literal["old tests pass"] = "old tests pass"
    count: int  # 0 if the runner names none


class Breaks(Record):
    """Tests that, as they were, pass on the base and not on the new code."""

    fact: Literal["breaks"] = "breaks"
    tests: list[str]
    how: Literal["fails", "cannot run", "does not finish"]
    is_command: bool = False
    edit: list[str] = Field(default_factory=list)  # the first lines of the test's diff
    log: str | None = None


class SwitchedOff(Record):
    fact: Literal["switched off"] = "switched off"
    tests: list[str]


class Renamed(Record):
    """Tests that pass in their old form, and seem to go on under another name."""

    fact: Literal["renamed"] = "renamed"
    tests: list[str]


class Broken(Record):
    """What the tests made of one mutant."""

    fact: Literal["broken"] = "broken"
    path: str
    function: str | None = None
    lines: tuple[int, int]
    is_new: bool = False
    is_data: bool = False
    is_loaded: bool = False  # a template, SQL, or a data file that the code names
    kind: MutationKind = "undone"
    old: str = ""  # the code that was there before the change, or the part that was broken
    new: str = ""  # the code that is there now
    outcome: MutantOutcome
    by: list[str] = Field(default_factory=list)  # the first tests or checks that noticed
    content: str = ""  # of a missed one, for its doubt's id
    log: str | None = None


class StatementRun(Record):
    """A changed statement, and the tests that run it."""

    lines: list[int]
    function: str | None = None
    text: str = ""
    is_reached: bool | None = None  # None where no probe could tell
    is_out_of_reach: bool = False  # no test is expected to run it
    is_waiting: bool = False  # the budget ran out before its mutants
    tests: list[str] = Field(default_factory=list)  # the first few
    test_count: int = 0


class FileLines(Record):
    fact: Literal["lines"] = "lines"
    path: str
    changed: list[int]
    # A changed line that is in none of these does nothing by itself.
    ran: list[StatementRun] = Field(default_factory=list)
    is_unread: bool = False


class Interface(Record):
    """A public name that is gone, or that has other parameters."""

    fact: Literal["interface"] = "interface"
    path: str
    name: str
    old: str = ""  # its parameters; both are empty if it is gone
    new: str = ""


class Secret(Record):
    fact: Literal["secret"] = "secret"
    fingerprint: str
    kind: str
    commit: str
    path: str | None  # None for the commit's message
    line: int | None  # None if a later commit removed it


class Leftover(Record):
    fact: Literal["leftover"] = "leftover"
    path: str
    kind: Literal["folder", "file", "binary", "conflict marker", "breakpoint"]
    lines: list[int] = Field(default_factory=list)


Observation = Annotated[
    Changed
    | NoTests
    | Unconfined
    | TestsPass
    | Unclean
    | NotTried
    | OldCode
    | OldTestsPass
    | Breaks
    | SwitchedOff
    | Renamed
    | Broken
    | FileLines
    | Interface
    | Secret
    | Leftover,
    Field(discriminator="fact"),
]
