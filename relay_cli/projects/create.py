"""Create a project: its record, its branch and its worktree."""

import hashlib
import itertools
import shutil
import socket
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from relay_cli import agents
from relay_cli.checkouts.consent import Confirm
from relay_cli.config import user, workflows
from relay_cli.config.own_phases import OwnPhase
from relay_cli.errors import RelayError
from relay_cli.git import bases, repository, worktrees
from relay_cli.git.bases import Base
from relay_cli.git.repository import Repo
from relay_cli.git.run import attempt, query
from relay_cli.projects import catalog, naming, own_skills, places, settings, upstream, workspace
from relay_cli.projects.records import Manifest, Project
from relay_cli.store import files, paths, records
from relay_cli.store.clock import stamp
from relay_cli.store.locks import locked
from relay_cli.text import Progress

TASK_LIMIT = 1 << 20
PORTS = range(20_000, 30_000)  # below the ranges that Linux and macOS hand out themselves


class AlreadyActive(RelayError):
    """The same task has a project already."""

    def __init__(self, project: Project) -> None:
        super().__init__(f"this task is already the project {project.slug}", f"relay resume {project.slug}")
        self.project = project


@dataclass(frozen=True)
class ProjectSpec:
    """What the user asked for."""

    task: str
    name: str | None = None
    agent: str | None = None
    workflow: str | None = None  # by default, the repository's
    base: str | Base | None = None
    pause_after: Sequence[str] = ()
    extra: dict[str, Any] = field(default_factory=dict)  # more keys for the manifest
    branch: str | None = None  # the whole name, with no prefix added


class ChosenWorkflow(NamedTuple):
    """What the trunk says of a new project's workflow."""

    settings: settings.Settings
    order: Sequence[str]
    own_phases: dict[str, OwnPhase]
    skills: own_skills.Files


def create(folder: Path, spec: ProjectSpec, report: Progress, confirm: Confirm | None) -> Project:
    """Create a project with its branch and its worktree.

    Everything is checked before anything is made, and the same command finishes one that was killed.
    """
    config = user.load()
    agents.mode_of(agents.get(spec.agent or config.default_agent), config)
    _check(spec)
    repo = repository.locate(folder)
    chosen = upstream.choose_remotes(repo, folder, report)
    with locked(repo.lock):
        trunk = bases.trunk(repo.root, chosen.base, folder)
        base = spec.base or trunk
        if isinstance(base, str):
            base = bases.named(repo.root, chosen.base, folder, base, trunk)
    workflow = read_workflow(repo, spec, trunk)
    repo_settings = workflow.settings

    subfolder = None if spec.extra.get("parent") else query(folder, "rev-parse", "--show-prefix") or None

    with locked(paths.lock_file("projects")):
        others = list(catalog.readable())
        project = _same_task(repo, spec, base, subfolder, others)
        if project is None:
            place = places.for_worktrees(repo, repo_settings, base.commit, report)
            prefix = repo_settings.config.branch_prefix
            prefix = config.branch_prefix if prefix is None else prefix
            manifest = _manifest(repo, spec, base, prefix, place, others, report)
            manifest.subfolder = subfolder
            project = write(manifest, spec, workflow)
    with locked(paths.lock_file(f"project-{project.slug}")):
        project = catalog.load(project.dir)
        if project.manifest.status != "creating":
            raise AlreadyActive(project)
        try:
            workspace.build(project, repo, repo_settings, report)
        except RelayError:
            _undo(project, repo)
            raise
        report(f"Created {project.slug} on {project.manifest.branch}, from {base.description}")
        upstream.announce(repo.root, chosen, report)
        workspace.set_up(project, repo_settings, report, confirm)
        with project.edit_manifest() as manifest:
            manifest.status = "active"
    return project


def read_workflow(repo: Repo, spec: ProjectSpec, trunk: Base) -> ChosenWorkflow:
    repo_settings = settings.read(repo.root, trunk.branch, trunk.commit)
    order = repo_settings.config.find_workflow(spec.workflow).phases
    for phase in spec.pause_after:
        workflows.check_phase(phase, order)
    own_phases = {name: phase for name, phase in repo_settings.config.phases.items() if name in order}
    skills = own_skills.read(repo_settings, own_phases)
    return ChosenWorkflow(repo_settings, order, own_phases, skills)


def free_port(slug: str, taken: Collection[int | None]) -> int:
    start = int(hashlib.sha256(slug.encode()).hexdigest(), 16) % len(PORTS)
    for port in itertools.chain(PORTS[start:], PORTS[:start]):
        with socket.socket() as probe, suppress(OSError):
            if port not in taken:
                probe.bind(("127.0.0.1", port))
                return port
    return PORTS[start]  # ten thousand active projects: sharing beats refusing


def _check(spec: ProjectSpec) -> None:
    if not spec.task.strip():
        raise RelayError("the task is empty", 'relay "Add retry logic"')
    if len(spec.task.encode()) > TASK_LIMIT:
        raise RelayError("the task is over 1 MB: put the material in a file, and name the file in the task")
    if spec.name is not None:
        naming.check_name(spec.name)


def _same_task(
    repo: Repo, spec: ProjectSpec, base: Base, subfolder: str | None, others: Sequence[Project]
) -> Project | None:
    """Return the active project that has this task already. Giving a name is how to try one task twice."""
    title, issue, parent = naming.title_of(spec.task), spec.extra.get("issue"), spec.extra.get("parent")
    for other in others:
        known = other.manifest
        if (known.title, other.repo) != (title, repo.root):
            continue
        if spec.name not in (None, known.slug) or spec.branch not in (None, known.branch):
            continue
        # The same words mean another task in another stack, for another base, or in another folder.
        is_same_target = known.parent == parent if parent else known.base_branch == base.branch
        is_same_work = known.issue == issue if issue else known.subfolder == subfolder
        if (spec.name or (is_same_target and is_same_work)) and (
            other.task() == spec.task.strip() or (issue and known.issue == issue)
        ):
            return other
    return None


def _manifest(
    repo: Repo, spec: ProjectSpec, base: Base, prefix: str, place: Path, others: Sequence[Project], report: Progress
) -> Manifest:
    slug = slug_for(spec, naming.slug_of(naming.title_of(spec.task)))
    refs = repository.refs(repo.root, "refs/heads", "refs/remotes")
    branches = {ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1] for ref in refs}
    branches |= {other.manifest.branch for other in others if other.repo == repo.root}
    if spec.branch is None:
        branch, worktree = naming.free_place(prefix, slug, branches, place)
        if not is_branch_name(repo, branch):
            if prefix == user.load().branch_prefix:
                message = f"{user.path()}: branch_prefix: git refuses the name {branch}"
                raise RelayError(message, "relay config branch-prefix P")
            raise RelayError(f".relay.toml: branch_prefix: git refuses the name {branch}")
        if branch != prefix + slug:
            report(f"The branch name {prefix + slug} is not free, so this project uses {branch}")
    else:
        branch = spec.branch
        if not is_branch_name(repo, branch):
            raise RelayError(f"--branch: git refuses the name {branch!r}")
        if clash := naming.clashing_branch(branch, branches):
            raise RelayError(f"--branch {branch}: there is a branch {clash} already, so choose another name")
        folders = (place / name for name in naming.variants(branch.replace("/", "_"), limit=200))
        worktree = next(each for each in folders if not each.exists())
    return new_manifest(repo, spec, slug, branch, worktree, base, others)


def slug_for(spec: ProjectSpec, wanted: str) -> str:
    """Return the name that the user gave, if it is free, or else a free one like `wanted`."""
    is_its_own = spec.extra.get("parent") and spec.name not in (*catalog.slugs("active"), *catalog.slugs("archived"))
    if spec.name and spec.name.lower() in catalog.taken() and not is_its_own:  # a lost child's mail is still its own
        raise RelayError(f"a project named {spec.name} exists: choose another name", f"relay status {spec.name}")
    return naming.check_name(spec.name) if spec.name else catalog.free_slug(wanted)


def new_manifest(
    repo: Repo, spec: ProjectSpec, slug: str, branch: str, worktree: Path, base: Base, others: Iterable[Project]
) -> Manifest:
    return Manifest(
        slug=slug,
        title=naming.title_of(spec.task),
        repo=str(repo.root),
        branch=branch,
        base_branch=base.branch,
        start_sha=base.commit,
        worktree=str(worktree),
        status="creating",
        created=stamp(),
        updated=stamp(),
        port=free_port(slug, {other.manifest.port for other in others}),
        pause_after=list(spec.pause_after),
        set_up=False,
        **spec.extra,
    )


def is_branch_name(repo: Repo, name: str) -> bool:
    is_plain = name not in ("HEAD", "@") and not name.startswith("-")
    return is_plain and attempt(repo.root, "check-ref-format", f"refs/heads/{name}").ok


def write(manifest: Manifest, spec: ProjectSpec, workflow: ChosenWorkflow) -> Project:
    """Write a new project's folder, which appears whole, by one rename."""
    config = workflow.settings.config
    manifest.agent = agents.get(agents.or_default(spec.agent)).name
    manifest.trunk, manifest.workflow = workflow.settings.branch, spec.workflow or config.workflow
    if manifest.workflow in config.workflows:
        manifest.order, manifest.own_phases = list(workflow.order), workflow.own_phases
    draft = Project(catalog.status_dir("active") / ".new", manifest)
    manifest.opens_in = upstream.address(draft)
    shutil.rmtree(draft.dir, ignore_errors=True)
    files.write_text(draft.dir / "task.md", f"# Task\n\n{spec.task.strip()}\n")
    records.write(draft.dir / "manifest.json", manifest)
    records.write(draft.dir / "state.json", draft.first_state())
    (draft.dir / "notes.md").touch()
    files.write_text(draft.dir / settings.FIRST, workflow.settings.text)
    own_skills.write(draft.dir, workflow.skills)
    text = f"created on {manifest.branch} from {manifest.base_branch} at {manifest.start_sha[:10]}"
    draft.log("created", text, manifest=manifest.model_dump(exclude_defaults=True))  # to rebuild a damaged one from
    return Project(draft.dir.rename(draft.dir.with_name(manifest.slug)), manifest)


def _undo(project: Project, repo: Repo) -> None:
    if not worktrees.is_whole(project.worktree):
        manifest = project.manifest
        attempt(repo.root, "update-ref", "-d", f"refs/heads/{manifest.branch}", manifest.start_sha)
        shutil.rmtree(project.dir)
