"""The sentences in which observations and doubts are told, in the terminal, the pull request, the page and briefs."""

import re
from collections.abc import Iterable, Iterator, Sequence

from relay_cli.proof import judge
from relay_cli.proof import observations as facts
from relay_cli.proof.judge import Raised, of_type
from relay_cli.proof.model import Doubt, Report
from relay_cli.proof.observations import Broken, NotTried, Observation
from relay_cli.text import counted, listed

_ALLOW = "A person can let old and broken code reach servers, once for this repository: relay prove --allow-network"
_NAME_A_CHECK = 'Name one that does under `checks` in .relay.toml, or: relay check --add "COMMAND"'
_SEE_LOG = "See its log for the cause"
# For each cause: the reason, which follows "as", and how to mend it
_CAUSES = {
    "no check": ("no check runs the tests", _NAME_A_CHECK),
    "runs no test": ("the checks pass even with every test file spoilt", _NAME_A_CHECK),
    "not run": ("no check runs it", _NAME_A_CHECK),
    "skipped": ("it is skipped", "Give it what it needs, or explain why it cannot run here"),
    "stateful": ("a stateful check is held back", _ALLOW),
    "network": ("the tests need a server that they do not start themselves", _ALLOW),
    "maybe network": ("tests fail or are skipped, perhaps for lack of a server", _ALLOW),
    "folder": (
        "the tests write to {paths}",
        "A person can let old and broken code write there: add it to `writable` under `[proof]` in .relay.toml",
    ),
    "copied files": (
        "broken code could misuse {paths}, and this system cannot confine it",
        "To allow that, set `side_effects = true` under `[proof]`",
    ),
    "fails on the base": (
        "tests fail on the base too, in a clean and confined checkout",
        "Make them pass from the commits alone",
    ),
    "fails anyway": ("they fail in the clean checkout in their new form too", _SEE_LOG),
    "could not run": ("the tests cannot run in a clean checkout", "Make them run from the commits alone"),
    "crashed": ("the runner ends without a result", _SEE_LOG),
    "timed out": ("the tests do not finish", "Mend what hangs, or raise the check's `timeout`"),
    "out of memory": ("the tests pass their memory limit", _SEE_LOG),
    "killed": ("each run was killed from outside", "Run `relay prove` again"),
    "no time": ("the budget ran out", "Run `relay prove` again to go on, or raise `budget` under `[proof]`"),
    "not loaded": ("the runner did not load them", _SEE_LOG),
    "not built": ("no broken version builds and loads", _SEE_LOG),
    "refuses edits": (
        "a check refuses even added blank lines before it runs a test",
        "Make the linter or formatter a check of its own",
    ),
    "too large": ("Relay reads no source file over 1 MB", "Split it"),
    "not code": ("Relay does not break manifests, binaries or deleted data", "Try it by hand"),
}
_PARTS = {
    "change": "The change",
    "some tests": "Part of the suite",
    "changed tests": "A changed test",
    "old code": "The new tests on the old code",
    "old tests": "The old tests on the new code",
    "files": "Some files",
}
_LEFTOVER_REMEDIES = {
    "folder": "Take it out of the commit, and ignore it",
    "file": "Take it out of the commit",
    "binary": "Take it out, or use LFS",
    "conflict marker": "Finish resolving the conflict",
    "breakpoint": "Take it out",
}


def report(seen: Sequence[Observation]) -> Report:
    raised, extent = judge.doubts(seen), judge.extent(seen)
    in_doubts = [fact for each in raised if each.kind == "untried" for fact in each.facts]
    sentences = [*_sentences(seen), *_of_pieces(seen)]
    return Report(
        observations=list(seen),
        doubts=[doubt(each) for each in raised],
        extent=extent,
        gaps=_gaps(seen) if extent == "partly proved" else "",
        proved=[sentence for is_proof, sentence in sentences if is_proof],
        notes=[sentence for is_proof, sentence in sentences if not is_proof],
        not_tried=[_not_tried(fact) for fact in judge.gaps(seen) if fact not in in_doubts],
    )


def doubt(raised: Raised) -> Doubt:
    fact = raised.facts[0]
    text, remedy = _question(fact)
    found = Doubt(id=raised.id, kind=raised.kind, text=text, remedy=remedy, blocks=raised.blocks)
    found.path, found.log = getattr(fact, "path", None), getattr(fact, "log", None)
    match fact:
        case Broken():
            found.lines = sorted(piece.lines for piece in of_type(Broken, raised.facts))
        case facts.Secret(line=int(line)):
            found.lines = [(line, line)]
        case facts.Leftover():
            found.lines = [(line, line) for line in fact.lines]
        case NotTried():
            found.cause, found.is_lasting = fact.cause, fact.is_lasting
        case facts.Breaks() | facts.SwitchedOff():
            found.tests = fact.tests
        case facts.Unclean():
            found.tests = fact.tests[:50]
    return found


def _question(fact: Observation) -> tuple[str, str]:
    """Return a doubt's text and its remedy."""
    match fact:
        case NotTried():
            return f"{_subject(fact)} could not be tried, as {_why(fact)}.", _remedy(fact)
        case facts.Unclean():
            text = f"In a clean checkout, {fact.problem or f'these fail: {_briefly(fact.tests)}'}."
            if fact.passes_in_worktree:
                text += " They pass in the worktree, so the change needs something that is not committed."
            if fact.refused:
                return text, f"Make them pass. Or, if {_reason(fact.refused)}: {_remedy(fact.refused)}"
            if fact.ignored:
                return text, f"Git ignores {listed(fact.ignored)}: commit what the change needs"
            return text, "Make them pass from the commits alone"
        case facts.OldCode():
            what = "the changed tests pass without it" if fact.changes_tests else "it changes no test"
            if fact.skipped:
                what = f"the changed tests pass without it or are skipped (skipped: {_briefly(fact.skipped)})"
            text = f"Nothing proves the change: {what}, and no other test fails on the old code."
            return text, "Add a test that fails on the old code. If behaviour is meant to stay the same, explain that"
        case facts.Breaks():
            what = f"`{fact.tests[0]}`" if fact.is_command else _briefly(fact.tests)
            text = f"The change breaks what a test used to require: {what}, as it was, {fact.how}."
            return text, "Keep the old behaviour, or explain why it had to change"
        case facts.SwitchedOff():
            text = f"The change switches off {_briefly(fact.tests)}, which would still pass."
            return text, "Let it run again, or explain why it should not"
        case Broken():
            remedy = "Add a test that depends on these lines, take them out, or explain why they need none"
            return f"Every test still passes {_breakage(fact)}.", remedy
        case facts.Secret():
            text = f"Commit {fact.commit[:10]} adds what looks like a secret ({fact.kind})."
            remedy = "Rewrite the commits without it, and revoke it if it is real. Only a person can waive this"
            if fact.path is None:
                return f"The message of commit {fact.commit[:10]} holds what looks like a secret ({fact.kind}).", remedy
            return text if fact.line else f"{text} It is gone, but stays in the history.", remedy
        case facts.Leftover():
            return judge.LEFTOVERS[fact.kind], _LEFTOVER_REMEDIES[fact.kind]
    raise ValueError(f"{fact.fact} raises no doubt")


def _breakage(piece: Broken) -> str:
    if piece.is_new:
        return f"when {piece.function}() does nothing" if piece.function else "when this file is empty"
    return f"with this edit to {piece.function}() undone" if piece.function else "with this edit undone"


def _sentences(seen: Sequence[Observation]) -> Iterator[tuple[bool, str]]:
    """Yield what was seen, each with whether it is proof."""
    has_left_out = any(fact.part == "some tests" for fact in of_type(NotTried, seen))
    for fact in seen:
        match fact:
            case facts.Changed(what="inert"):
                yield False, "The change touches only what has no effect when the code runs, such as docs or comments."
            case facts.Changed(what="tests"):
                yield False, "The change alters tests, and no behaviour."
            case facts.NoTests():
                yield False, "Relay finds no tests here. `tests` under `[proof]` can name them."
            case facts.Unconfined():
                yield False, f"Experiments had their own home and repository, but this system cannot stop {fact.limit}."
            case facts.TestsPass(count=0):
                yield True, "The checks pass in a clean checkout."
            case facts.TestsPass():
                which = "other tests" if has_left_out else "tests" if fact.is_whole_suite else "changed tests"
                yield True, f"The {which} pass in a clean checkout: {counted(fact.count, 'test')}."
            case facts.OldCode(failed=[_, *more]):
                verb = "fail" if more else "fails"
                yield True, f"{counted(len(fact.failed), 'test')} {verb} on the old code: {_briefly(fact.failed)}."
            case facts.OldCode(failed_commands=[command, *_]):
                yield False, f"`{command}` fails without the change. It names no tests, so Relay cannot tell why."
            case facts.OldCode(needs_new_code=True):
                yield False, "The new tests cannot run on the old code: they do not load, or need a name that it lacks."
            case facts.OldTestsPass():
                yield True, "The tests as they were before the change still pass."
            case facts.Renamed():
                yield False, f"Renamed or removed, and still passing in the old form: {listed(fact.tests)}."


def _of_pieces(seen: Sequence[Observation]) -> Iterator[tuple[bool, str]]:
    outcomes, total = [piece.outcome for piece in of_type(Broken, seen)], _count_pieces(seen)
    if caught := outcomes.count("caught"):
        yield "missed" not in outcomes, f"A test fails when a changed piece is undone or broken: {caught} of {total}."
    if unnamed := outcomes.count("exit code"):
        yield False, f"The checks fail when a changed piece is undone or broken: {unnamed} of {total}."


def _count_pieces(seen: Sequence[Observation]) -> int:
    return len(of_type(Broken, seen)) + sum(fact.count for fact in of_type(NotTried, seen))


def _gaps(seen: Sequence[Observation]) -> str:
    """Say how much of the change is proved, and why no more."""
    outcomes = [piece.outcome for piece in of_type(Broken, seen)]
    reasons = [_reason(fact) for fact in judge.gaps(seen)]
    if "missed" in outcomes:
        reasons.append(f"no test notices {outcomes.count('missed')}")
    if "exit code" in outcomes:
        reasons.append(f"only an exit code speaks for {outcomes.count('exit code')}")
    total = _count_pieces(seen)
    amount = (
        f"a test notices {outcomes.count('caught')} of {counted(total, 'piece')}" if total else "no piece was broken"
    )
    return "; ".join([amount, *dict.fromkeys(reasons)])


def _not_tried(fact: NotTried) -> str:
    sentence = f"{_subject(fact)}, as {_why(fact)}."
    return (
        f"{sentence} {_remedy(fact)}."
        if fact.paths or fact.cause in ("no time", "stateful", "maybe network")
        else sentence
    )


def _remedy(fact: NotTried) -> str:
    if fact.paths and fact.cause in ("could not run", "fails on the base"):
        return f"Git ignores {listed(fact.paths, 3)}: if the tests need that, name it in `copy` under `[worktree]`"
    return fact.remedy or _CAUSES[fact.cause][1]


def _subject(fact: NotTried) -> str:
    return counted(fact.count, "piece") if fact.part == "pieces" else _PARTS[fact.part]


def _reason(fact: NotTried) -> str:
    is_broken = fact.part == "pieces" and fact.cause in ("timed out", "out of memory", "crashed", "could not run")
    return ("once broken, " if is_broken else "") + _CAUSES[fact.cause][0].format(paths=listed(fact.paths, 3))


def _why(fact: NotTried) -> str:
    more = f" and {fact.count - len(fact.names)} more" if fact.count > len(fact.names) > 0 else ""
    names = listed(fact.names, 4) + more if fact.count else _briefly(fact.names)
    particulars = "; ".join(filter(None, (names, "" if fact.cause == "no time" else fact.detail.rstrip("."))))
    return f"{_reason(fact)}: {particulars}" if particulars else _reason(fact)


def _briefly(names: Iterable[str]) -> str:
    """List a few tests, without the parameters of their cases."""
    return listed(sorted({re.sub(r"\[.*", "", name, flags=re.DOTALL) for name in names}), 3)
