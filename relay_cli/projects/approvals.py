"""What a go-ahead is of: a project's documents and its code, as the person saw them."""

import hashlib
import json

from relay_cli.git import worktrees
from relay_cli.projects.records import Project, Question

CODE = "the code"
Snapshot = dict[str, str]  # a hash for each document's name, and one for CODE


def documents(project: Project) -> Snapshot:
    """Hash the documents that a person reads before a go-ahead. Their own task and the agent's notes are left out."""
    gates = (phase.gate for phase in project.manifest.own_phases.values())
    names = {path.name for path in project.dir.glob("*.md")} - {"notes.md", "task.md"}
    names |= {"review.json", *(gate.file for gate in gates if gate and gate.file)}
    paths = (project.dir / name for name in sorted(names))
    return {path.name: _hash(path.read_bytes()) for path in paths if path.is_file()}


def snapshot(project: Project) -> Snapshot:
    found = documents(project)
    if added := project.state().model_extra:  # by a feature, as a stack adds its layers
        found["its parts"] = _hash(json.dumps(added).encode())
    if worktrees.is_whole(project.worktree):
        found[CODE] = worktrees.working_tree(project.repo, project.worktree)
    return found


def fingerprint(seen: Snapshot) -> str:
    """Return one text that differs whenever the snapshot does."""
    return _hash(json.dumps(seen).encode())


def differences(earlier: Snapshot, present: Snapshot) -> list[str]:
    return [name for name in earlier | present if earlier.get(name) != present.get(name)]


def rewritten_since(project: Project, question: Question) -> list[str]:
    """Name the documents that were approved, and now say something else."""
    present, approved = documents(project), (question.shown or {}) if question.is_approved else {}
    return [name for name in approved if name in present and name.endswith(".md") and approved[name] != present[name]]


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
