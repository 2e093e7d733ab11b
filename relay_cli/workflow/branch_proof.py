"""Prove a branch that belongs to no project."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from relay_cli import __version__
from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.consent import Confirm
from relay_cli.checks import planning
from relay_cli.config.models import Record
from relay_cli.errors import RelayError
from relay_cli.git import bases, changes, remotes, repository, worktrees
from relay_cli.git.changes import Change
from relay_cli.git.run import git, query
from relay_cli.projects import settings
from relay_cli.proof import prover, scans, trailers
from relay_cli.proof.lab import Subject
from relay_cli.proof.model import Explanation, Proof
from relay_cli.proof.verdict import Verdict
from relay_cli.store import paths, records
from relay_cli.text import Progress, listed
from relay_cli.workflow import proving

PROOFS_KEPT = 20


class Memory(Record):
    """What Relay keeps for one repository."""

    proofs: dict[str, Proof] = Field(default_factory=dict)  # by a hash of the trees and the settings
    explanations: dict[str, Explanation] = Field(default_factory=dict)


@dataclass(frozen=True)
class Proved:
    verdict: Verdict
    change: Change
    title: str
    folder: Path  # of the memory and the log


def prove(here: Path, base: str | None, report: Progress, confirm: Confirm) -> Proved:
    """Judge the commits of the checked-out branch. The settings are the base's, so the branch cannot weaken them."""
    repo = repository.locate(here)
    top, head = Path(query(here, "rev-parse", "--show-toplevel") or repo.root), repository.commit_of(here, "HEAD")
    name, tip = _base(repo.root, here, base)
    if head is None or not query(repo.root, "merge-base", head, tip):
        raise RelayError(f"this branch shares no commit with {name}", "git fetch --unshallow, if the clone is shallow")
    change, found = changes.of(repo.root, head, tip), settings.read(repo.root, name, tip)
    if change.base == head:
        raise RelayError(
            f"there is nothing to prove: this branch has no commit that {name} lacks", "relay prove --base REF"
        )
    if dirty := worktrees.uncommitted(top):
        report(f"warning: only commits are proved, and these are not committed: {listed(dirty)}")
    folder = paths.home() / "proofs" / _digest(str(repo.root))
    memory = records.read(folder / "memory.json", Memory) or Memory()
    key = _digest(__version__, repository.tree_of(repo.root, change.base), change.tree, found.config.model_dump_json())
    if (proof := memory.proofs.get(key)) is None:
        changed = changes.paths(repo.root, change.base, change.tree)
        planned = planning.for_tree(repo.root, found.config, found.source, tip, change.tree, changed)
        (log := folder / "proof.log").unlink(missing_ok=True)
        subject = Subject(
            Checkout(repo.root, top, found.main), change, planned, found.config, tip, log, report, confirm=confirm
        )
        proof = prover.prove(subject)
        if proof.is_complete:
            with records.update(folder / "memory.json", Memory, memory) as memory:
                memory.proofs = dict([*memory.proofs.items(), (key, proof)][-PROOFS_KEPT:])
    scanned = scans.doubts(repo.root, change, found.config.proof.not_secrets)
    whole = proof.model_copy(update={"doubts": [*scanned, *proof.doubts]})
    explanations = (
        trailers.parse(git(repo.root, "log", "--format=%B", head, "--not", change.base)) | memory.explanations
    )
    title = f"{repository.current_branch(top) or head[:10]} against {name}"
    return Proved(Verdict(whole, explanations), change, title, folder)


def explain(proved: Proved, ids: Sequence[str], reason: str, by_person: bool) -> None:
    with records.update(proved.folder / "memory.json", Memory, Memory()) as memory:
        memory.explanations |= proving.explanations_for(proved.verdict, ids, reason, by_person)


def _base(repo: Path, here: Path, name: str | None) -> tuple[str, str]:
    """The base's name and commit, as last fetched."""
    remote = remotes.choose(repo).base
    if name is None:
        trunk = bases.known_trunk(repo, remote, here, "")
        return trunk.branch, trunk.commit
    if commit := repository.commit_of(here, name) or (remote and repository.commit_of(here, f"{remote}/{name}")):
        return name, commit
    raise RelayError(
        f"--base {name} is not a branch, tag or commit of this repository", "git fetch, or: git branch --all"
    )


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]
