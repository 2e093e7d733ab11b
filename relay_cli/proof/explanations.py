"""Who may explain which doubt, and where explanations come from."""

import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from relay_cli.config.repo import ProofConfig
from relay_cli.errors import RelayError
from relay_cli.proof.model import PERSONS_KINDS, Report
from relay_cli.proof.reasons import Explanation
from relay_cli.proof.store import Store
from relay_cli.text import suggestion

_TRAILER = re.compile(r"^Relay-Explain: *((?:[a-z]+-[0-9a-f]{6}\b[, ]*)+):? *(\S.*(?:\n[ \t]+\S.*)*)", re.I | re.M)


def in_commits(messages: str) -> dict[str, Explanation]:
    """Read the lines `Relay-Explain: ID[,ID] REASON` in commit messages, which come newest first."""
    return {
        name: Explanation(reason=" ".join(reason.split()), by="a commit")
        for ids, reason in reversed(_TRAILER.findall(messages))
        for name in re.findall(r"[\w-]+", ids.lower())
    }


def that_hold(
    repo: Path, report: Report, config: ProofConfig, branch: str, own: Mapping[str, Explanation] | None = None
) -> dict[str, Explanation]:
    """Return the explanation of each doubt that has one. A project has its `own`, and shares only lasting ones."""
    remembered, found = Store(repo).memory().explanations, {}
    for doubt in report.doubts:
        shared = remembered.get(doubt.id) if own is None or doubt.is_lasting else None
        given = [(own or {}).get(doubt.id), shared, report.trailers.get(doubt.id)]
        valid = [each for each in given if each and each.branch in (None, branch)]
        if doubt.kind in PERSONS_KINDS:
            valid = [each for each in valid if each.by == "a person"]
        if doubt.kind != "secret" and (reason := config.explained.get(doubt.id)):
            valid.append(Explanation(reason=reason, by="the settings"))
        if valid:
            found[doubt.id] = valid[0]
    return found


def give(report: Report, ids: Sequence[str], reason: str, by_person: bool) -> dict[str, Explanation]:
    """Return the explanation under each doubt's id, provided that it may be given."""
    doubts = {doubt.id: doubt for doubt in report.doubts}
    if not reason.strip():
        raise RelayError("an explanation needs a reason", 'relay prove --explain ID "REASON"')
    for name in ids:
        if name not in doubts:
            hint = suggestion(name, doubts) if doubts else "there are none"
            raise RelayError(f"{name} is not a doubt about the present change: {hint}", "relay prove")
        if doubts[name].kind in PERSONS_KINDS and not by_person:
            raise RelayError(f"only a person can explain {name}, from a terminal of their own", 'relay ask "QUESTION"')
    by = "a person" if by_person else "the agent"
    return dict.fromkeys(ids, Explanation(reason=reason.strip(), by=by, time=time.time()))


def remember(repo: Path, given: Mapping[str, Explanation], branch: str) -> None:
    """Keep explanations for the whole repository. An `unclean` id names only tests, so its is kept for one branch."""
    with Store(repo).remembering() as memory:
        for name, each in given.items():
            memory.explanations[name] = each.model_copy(update={"branch": branch}) if "unclean" in name else each


def allow_network(repo: Path, is_allowed: bool) -> None:
    with Store(repo).remembering() as memory:
        memory.allows_network = is_allowed
