"""The sentences in which observations and doubts are told, in the terminal, the pull request, the page and briefs."""

import re
from collections.abc import Iterable, Iterator, Sequence

from relay_cli.proof import judge, lines
from relay_cli.proof import observations as facts
from relay_cli.proof.judge import Raised, of_type
from relay_cli.proof.model import Doubt, Report
from relay_cli.proof.observations import Broken, NotTried, Observation
from relay_cli.text import counted, listed

LINES_SHOWN = 3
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
    sentences = [*_sentences(seen), *_of_mutants(seen)]
    doubted = [fact for each in raised for fact in each.facts]
    accounted = lines.account(seen, doubted)
    marked = {(line.path, line.line) for line in accounted if line.state in ("marked", "untested")}
    survivors = [fact for fact in of_type(Broken, seen) if fact.outcome == "missed" and fact not in doubted]
    survivors = [
        fact for fact in survivors if any((fact.path, n) in marked for n in range(fact.lines[0], fact.lines[1] + 1))
    ]
    return Report(
        observations=list(seen),
        doubts=[doubt(each) for each in raised],
        extent=extent,
        gaps=_gaps(seen) if extent == "partly proved" else "",
        proved=[sentence for is_proof, sentence in sentences if is_proof],
        notes=[sentence for is_proof, sentence in sentences if not is_proof],
        not_tried=[_not_tried(fact) for fact in judge.gaps(seen) if fact not in in_doubts],
        lines=accounted,
        leads=[f"{fact.path}:{fact.lines[0]}: every test passes {breakage(fact)}" for fact in survivors],
        interface=[_interface(fact) for fact in of_type(facts.Interface, seen)],
    )


def doubt(raised: Raised) -> Doubt:
    fact = raised.facts[0]
    text, remedy = _question(fact)
    found = Doubt(id=raised.id, kind=raised.kind, text=text, remedy=remedy, blocks=raised.blocks)
    found.path, found.log = getattr(fact, "path", None), getattr(fact, "log", None)
    match fact:
        case Broken():
            first = sorted(of_type(Broken, raised.facts), key=lambda each: each.lines)[:LINES_SHOWN]
            found.lines = [*dict.fromkeys((each.lines[0],) * 2 for each in first)]
            found.shown = [line for each in first for line in _shown(each)]
        case facts.FileLines():
            spots = sorted(fact.ran, key=lambda spot: spot.lines)[:LINES_SHOWN]
            found.lines, found.shown = [(spot.lines[0],) * 2 for spot in spots], [f"+ {spot.text}" for spot in spots]
        case facts.Secret(line=int(line)):
            found.lines = [(line, line)]
        case facts.Leftover():
            found.lines = [(line, line) for line in fact.lines]
        case NotTried():
            found.cause, found.is_lasting = fact.cause, fact.is_lasting
        case facts.Breaks():
            found.tests, found.shown = fact.tests, fact.edit
        case facts.SwitchedOff():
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
            if fact.kind == "removal":
                remedy = "Put it back, add a test that fails with it there, or explain why it had to go"
            elif fact.kind == "result":
                remedy = "Have a test compare the result with what it should be, or explain why none need"
            return f"Every test still passes {breakage(fact)}.", remedy
        case facts.FileLines():
            count = sum(len(spot.lines) for spot in fact.ran)
            where = f" of {fact.ran[0].function}()" if fact.ran[0].function else ""
            text = f"No test runs {'this line' if count == 1 else counted(count, 'changed line')}{where}."
            return text, "Add a test that reaches it, take it out, or explain why it needs none"
        case facts.Secret():
            text = f"Commit {fact.commit[:10]} adds what looks like a secret ({fact.kind})."
            remedy = "Rewrite the commits without it, and revoke it if it is real. Only a person can waive this"
            if fact.path is None:
                return f"The message of commit {fact.commit[:10]} holds what looks like a secret ({fact.kind}).", remedy
            return text if fact.line else f"{text} It is gone, but stays in the history.", remedy
        case facts.Leftover():
            return judge.LEFTOVERS[fact.kind], _LEFTOVER_REMEDIES[fact.kind]
    raise ValueError(f"{fact.fact} raises no doubt")


def breakage(fact: Broken) -> str:
    name, part = f"{fact.function}()" if fact.function else "", f"`{fact.old}`"
    return {
        "small edit": f"with this edit{name and ' to '}{name} undone",
        "undone": f"with this edit{name and ' to '}{name} undone",
        "removal": f"with what was removed{name and ' from '}{name} put back",
        "rewrite": "on the old form of this line too",
        "emptied": f"when {name} does nothing" if name else "when this file is empty",
        "result": f"when {name or 'this'} returns something else",
        "value": f"without {part}" if fact.old.startswith("@") else f"with another value for {part}",
        "statement": f"with {part} left out",
        "never": f"when {part} is always false",
        "always": f"when {part} is always true",
        "part": f"when {part} is ignored",
        "boundary": f"with the boundary of {part} moved",
    }[fact.kind]


def _shown(fact: Broken) -> list[str]:
    old = fact.old.splitlines() if fact.kind in ("small edit", "removal", "undone") else []
    return [*(f"- {line}" for line in old), *(f"+ {line}" for line in fact.new.splitlines())]


def _interface(fact: facts.Interface) -> str:
    change = f"takes `{fact.new}`, and took `{fact.old}`" if fact.old or fact.new else "is gone"
    return f"`{fact.name}` in {fact.path} {change}"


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


def _of_mutants(seen: Sequence[Observation]) -> Iterator[tuple[bool, str]]:
    outcomes, total = [fact.outcome for fact in of_type(Broken, seen)], _count_mutants(seen)
    if caught := outcomes.count("caught"):
        yield (
            "missed" not in outcomes,
            f"A test fails when the change is undone or broken: {caught} of {counted(total, 'mutant')}.",
        )
    if unnamed := outcomes.count("exit code"):
        yield False, f"The checks fail when the change is undone or broken: {unnamed} of {counted(total, 'mutant')}."


def _count_mutants(seen: Sequence[Observation]) -> int:
    judged = sum(fact.outcome in judge.RESULTS for fact in of_type(Broken, seen))
    return judged + sum(fact.count for fact in judge.gaps(seen) if fact.part == "pieces")


def _gaps(seen: Sequence[Observation]) -> str:
    """Say how much of the change is proved, and why no more."""
    outcomes = [fact.outcome for fact in of_type(Broken, seen)]
    reasons = [_reason(fact) for fact in judge.gaps(seen)]
    if "missed" in outcomes:
        reasons.append(f"no test notices {outcomes.count('missed')}")
    if "exit code" in outcomes:
        reasons.append(f"only an exit code speaks for {outcomes.count('exit code')}")
    total = _count_mutants(seen)
    amount = (
        f"a test notices {outcomes.count('caught')} of {counted(total, 'mutant')}" if total else "no line was broken"
    )
    return "; ".join([amount, *dict.fromkeys(reasons)])


def _not_tried(fact: NotTried) -> str:
    sentence = f"{_subject(fact)}, as {_why(fact)}."
    can_be_mended = fact.paths or fact.cause in ("no time", "stateful", "maybe network")
    return f"{sentence} {_remedy(fact)}." if can_be_mended else sentence


def _remedy(fact: NotTried) -> str:
    if fact.paths and fact.cause in ("could not run", "fails on the base"):
        return f"Git ignores {listed(fact.paths, 3)}: if the tests need that, name it in `copy` under `[worktree]`"
    return fact.remedy or _CAUSES[fact.cause][1]


def _subject(fact: NotTried) -> str:
    return counted(fact.count, "mutant") if fact.part == "pieces" else _PARTS[fact.part]


def _reason(fact: NotTried) -> str:
    is_broken = fact.part == "pieces" and fact.cause in ("timed out", "out of memory", "crashed", "could not run")
    return ("once broken, " if is_broken else "") + _CAUSES[fact.cause][0].format(paths=listed(fact.paths, 3))


def _why(fact: NotTried) -> str:
    has_more = fact.count > len(fact.names) > 0 and fact.part != "pieces"  # one place may have several mutants
    more = f" and {fact.count - len(fact.names)} more" if has_more else ""
    names = listed(fact.names, 4) + more if fact.count else _briefly(fact.names)
    particulars = "; ".join(filter(None, (names, "" if fact.cause == "no time" else fact.detail.rstrip("."))))
    return f"{_reason(fact)}: {particulars}" if particulars else _reason(fact)


def _briefly(names: Iterable[str]) -> str:
    """List a few tests, without the parameters of their cases."""
    return listed(sorted({re.sub(r"\[.*", "", name, flags=re.DOTALL) for name in names}), 3)
