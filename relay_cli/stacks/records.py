"""A stack is a project with `stack.json` beside its other records."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from pydantic import Field

from relay_cli.config.models import Record
from relay_cli.config.workflows import STACK
from relay_cli.errors import RelayError
from relay_cli.projects import catalog
from relay_cli.projects.records import Project
from relay_cli.stacks.parent import parts
from relay_cli.store import paths, records
from relay_cli.store.locks import is_held, locked


class Position(Record):
    """Where a layer stood before a sync, for `--abort`."""

    tip: str
    start_sha: str


class Move(Record):
    """A rebase that has begun."""

    slug: str
    tip: str
    onto: str
    is_take_in: bool = False  # of commits from the remote branch, so the layer's base stays
    conflicts: list[str] = Field(default_factory=list)


class Revival(Record):
    """A deleted branch that is back on the remote for a moment, so that its child can be reopened."""

    slug: str
    branch: str
    commit: str


class StackRecord(Record):
    before: dict[str, Position] = Field(default_factory=dict)
    move: Move | None = None
    revival: Revival | None = None
    is_due: bool = False  # the last sync left something that a later one may be able to do
    handed: dict[str, list[str]] = Field(default_factory=dict)  # the feedback that each layer's agent has been given
    dropped: dict[str, list[str]] = Field(default_factory=dict)  # each with the layers that were above it
    carried: dict[str, str] = Field(default_factory=dict)  # a layer that was merged into an open one, and that one
    reordered: list[str] = Field(default_factory=list)  # layers whose branches have yet to follow a new order
    order_before: list[str] = Field(default_factory=list)  # for `--abort`
    told: str | None = None  # the last news that the person was given


@dataclass(frozen=True)
class Stack:
    """Its layers, bottom first, are the `parts` in its project's state."""

    project: Project

    @property
    def slug(self) -> str:
        return self.project.slug

    @property
    def base(self) -> str:
        return self.project.manifest.base_branch

    def parts(self) -> dict[str, bool]:
        """Return each layer's slug, and whether it has merged."""
        return parts(self.project.state())

    def open_layers(self) -> list[Project]:
        return [self.layer(slug) for slug, has_merged in self.parts().items() if not has_merged]

    def layer(self, slug: str) -> Project:
        return replace(catalog.get(slug), shares_remotes_with=self.project)

    def set_parts(self, layers: dict[str, bool], news: str) -> None:
        with self.project.edit() as state:
            parts(state).clear()
            parts(state).update(layers)
            if not all(layers.values()) and state.of("ship").status == "done":  # the goal turned out not to be met
                state.of("ship").status = state.of("verify").status = "pending"
        self.project.log("layer", news, parts=layers)

    def read(self) -> StackRecord:
        return records.read(self.project.dir / "stack.json", StackRecord) or StackRecord()

    def edit(self) -> AbstractContextManager[StackRecord]:
        return records.update(self.project.dir / "stack.json", StackRecord, StackRecord())

    def is_busy(self) -> bool:
        return is_held(paths.lock_file(f"stack-{self.slug}"))

    def alone(self) -> AbstractContextManager[int]:
        return locked(paths.lock_file(f"stack-{self.slug}"))


def of(project: Project) -> Stack | None:
    return Stack(project) if project.manifest.workflow == STACK else None


def find(name: str) -> Stack:
    """Find a stack by its slug or a prefix.

    A prefix is tried on the stacks alone first, since a layer may well start the same way.
    """
    is_whole = name in catalog.slugs("active")
    stacks = [] if is_whole else [each for each in catalog.readable() if of(each) and each.slug.startswith(name)]
    project = stacks[0] if len(stacks) == 1 else catalog.find_active(name)
    if stack := of(project):
        return stack
    raise RelayError(f"{project.slug} is not a stack", f'relay --workflow {STACK} "GOAL"')


def holding(layer: Project) -> Stack | None:
    """Return the active stack that a project is a layer of."""
    parent = catalog.lookup(layer.manifest.parent, ("active",))
    stack = of(parent) if parent else None
    return stack if stack and layer.slug in stack.parts() else None
