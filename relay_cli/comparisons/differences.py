"""Tell a difference between two sides from output that varies by itself. No I/O."""

import codecs
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher, unified_diff
from pathlib import Path

from relay_cli.comparisons.model import Comparison, Result, SideResult

_NOT_STARTED = re.compile(
    r"^(ModuleNotFoundError|ImportError): |^\S*python[\d.]*: (No module named|can't open file)"
    r"|^  File \"(<string>|<stdin>|/.*)\", line \d+\n(.*\n){1,2}(Syntax|Indentation|Tab)Error: "
    r"|^SyntaxError: .*\n +at (wrapSafe|makeContextifyScript|new Script|\w*[cC]ompile\w+|ModuleLoader\.\w+) \(node:"
    r"|\ACould not find '.*'\n\Z"
    r"|^Error( \[\w+\])?: Cannot find (module|package) |^npm (error|ERR!) Missing script"
    r"|^ERROR: (file or directory )?not found: |^=* ?no tests ran in |Interrupted: \d+ errors? during collection"
    r"|^make: \*\*\* No rule to make target |^\S*sh: (\d+: |line \d+: )?(cd: |cannot open |[Ss]yntax error)"
    r"|^\S*sh: .*: (No such file or directory|(command )?not found)$|^Could not open input file: |\(LoadError\)$"
    r"|^relay: the (sandbox could not be set up|application did not start)",
    re.M,
)
# How long pytest, unittest, Cargo and Go say that their tests took. It is so coarse that it can repeat by chance.
_TESTS_TIME = re.compile(
    r"^([= ]*\d+ (?:passed|failed|skipped).* in |Ran \d+ tests? in |test result: .* finished in |ok  \t\S+\t)"
    r"\d+\.\d+s(?: \([\d:]+\))?",
    re.M,
)
# Unicode has a sign for each control character. Tabs, line feeds and the parts of a terminal's escapes need none.
_SIGNS = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n\a\x1b"}


class Transcriber:
    """Turns output into text that keeps each difference of its bytes, apart from a terminal's escapes."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def __call__(self, chunk: bytes) -> bytes:
        return self._decoder.decode(chunk).translate(_SIGNS).encode()

    def rest(self) -> str:
        """Return the last bytes, if they are only the start of a character."""
        return self._decoder.decode(b"", final=True)


def has_started(code: int | None, output: str) -> bool:
    """Return whether a command got as far as the code that it is about."""
    return code in (0, None) or not (code in (126, 127) or _NOT_STARTED.search(output[-4000:]))


def without_own_names(output: str, checkout: Path, holder: Path, port: str) -> str:
    """Take out what names the side that a command ran on: its folders and its port."""
    output = output.replace(f"{checkout}/", "").replace(str(checkout), ".").replace(str(holder), "<scratch>")
    return re.sub(rf"(?i)(localhost:|127\.0\.0\.1:|0\.0\.0\.0:|\bport[ :=]+){port}\b", r"\1<port>", output)


def without_tests_time(output: str) -> str:
    return _TESTS_TIME.sub(r"\1<time>", output)


def are_alike(one: SideResult, other: SideResult) -> bool:
    return (one.ending, one.output, one.picture) == (other.ending, other.output, other.picture)


def judge(before: Sequence[SideResult], after: Sequence[SideResult]) -> Comparison:
    """Compare the first run of each side. The later ones show what varies by itself."""
    is_steady = all(run.ending == side[0].ending for side in (before, after) for run in side)
    result = _result(before, after) if is_steady else "varies"
    return Comparison(result=result, before=before[0], after=after[0], is_steady=is_steady)


def _result(before: Sequence[SideResult], after: Sequence[SideResult]) -> Result:
    if before[0].ending != after[0].ending:
        return "differs"
    if all(are_alike(run, side[0]) for side in (before, after) for run in side):
        return "same" if are_alike(before[0], after[0]) else "differs"
    old_noise, new_noise = _varying_lines(before), _varying_lines(after)
    for old, new in _edits(before[0].output, after[0].output):
        steady_old, steady_new = set(old) - old_noise, set(new) - new_noise
        is_steady = (len(steady_old), len(steady_new)) == (len(old), len(new))
        if is_steady or len(steady_old) > len(new) or len(steady_new) > len(old):
            return "differs"
    return "varies"


def _varying_lines(runs: Sequence[SideResult]) -> set[int]:
    """Return the first run's lines that another run changed. If one added lines or moved them, that is all of them."""
    first = runs[0].output.splitlines()
    edits = [edit for run in runs[1:] for edit in _edits(runs[0].output, run.output)]
    if any(len(old) != len(new) for old, new in edits):
        return set(range(len(first)))
    return {line for old, _ in edits for line in old}


def _edits(old: str, new: str) -> Iterator[tuple[range, range]]:
    """Yield the numbers of the lines that were replaced, and of those that took their place."""
    one, other = old.splitlines(), new.splitlines()
    if len(one) == len(other):  # as for a table of inputs, on which a search for moves can take minutes
        yield from ((range(at, at + 1),) * 2 for at in range(len(one)) if one[at] != other[at])
        return
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, one, other).get_opcodes():
        if kind != "equal":
            yield range(old_start, old_end), range(new_start, new_end)


def diff(old: str, new: str) -> list[str]:
    """Return the lines that differ, marked with - and +, with a little of what is around them."""
    one, other = old.splitlines(), new.splitlines()
    if len(one) == len(other) > 200:
        changed = (lines.start for lines, _ in _edits(old, new))
        return [line for at in changed for line in (f"-{one[at]}", f"+{other[at]}")]
    return list(unified_diff(one, other, n=2, lineterm=""))[2:]
