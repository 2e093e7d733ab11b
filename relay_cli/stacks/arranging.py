"""Change which layers a stack has, and their order: move one, bring a dropped one back, or adopt branches."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from relay_cli import forges
from relay_cli.checkouts.consent import Confirm, nobody_to_ask
from relay_cli.config.workflows import STACK
from relay_cli.errors import RelayError
from relay_cli.forges.errors import ForgeError
from relay_cli.git import repository
from relay_cli.git.bases import Base
from relay_cli.git.run import git, query
from relay_cli.projects import adopt, archive, catalog, create, hosting, watches, workspace
from relay_cli.projects.adopt import FoundBranch, Trust
from relay_cli.projects.records import Project
from relay_cli.stacks import layers, sync
from relay_cli.stacks.records import Stack
from relay_cli.store import files
from relay_cli.text import Progress


def move(stack: Stack, name: str, before: str | None, report: Progress) -> None:
    """Put a layer below another, or on top. The branches follow at the next sync."""
    layer, above = layers.find_open(stack, name), before and layers.find_open(stack, before)
    if layer == above:
        raise RelayError(f"{layer} cannot go before itself")
    synced = sync.run(stack, report)  # so that each layer's own commits are known
    for slug, why in synced.left.items():
        raise RelayError(f"the order cannot change while {slug} is left alone, because {why}")
    if unpushed := [*synced.failed, *synced.unreviewed]:
        raise RelayError(
            f"the order cannot change until {unpushed[0]} has been pushed", f"relay stack deliver {stack.slug}"
        )
    with stack.alone():
        with stack.edit() as record:
            record.order_before, record.reordered = list(stack.parts()), [each.slug for each in stack.open_layers()]
        layers.place(stack, layer, above, f"moved the layer {layer}")


def restore(stack: Stack, name: str, report: Progress) -> None:
    """Put a dropped layer back where it was, with its pull request if that can be reopened."""
    layer = catalog.find(name, ("archived", "active"))
    with stack.alone():
        if layer.manifest.parent != stack.slug or layer.slug in stack.parts():
            raise RelayError(f"{layer.slug} is not a dropped layer of {stack.slug}", f"relay stack status {stack.slug}")
        layers.refuse_halfway(stack)
        layer = archive.restore(layer, report, nobody_to_ask)
        _reopen(layer, report)
        present = [each.slug for each in stack.open_layers()]
        above = next((slug for slug in stack.read().dropped.get(layer.slug, ()) if slug in present), None)
        with stack.edit() as record:
            record.reordered = [*present, layer.slug]
        layers.place(stack, layer.slug, above, f"restored the layer {layer.slug}")


def _reopen(layer: Project, report: Progress) -> None:
    if (known := hosting.pull_of(layer)) is None:
        return
    if forges.get_pull(known).state == "closed":
        try:
            report(f"Reopened {forges.update_pull(known, state='open').url}")
        except ForgeError as error:
            if error.transient:
                raise
            report(f"#{known.number} cannot be reopened, so {layer.slug} gets a new pull request: {error.message}")
            with layer.edit() as state:
                state.pr = None
    if watch := watches.read(layer.slug):
        watches.start(watch)


def adopt_chain(
    folder: Path, names: Sequence[str], spec: create.ProjectSpec, report: Progress, trust: Trust, confirm: Confirm
) -> Stack:
    """Make a stack of branches, bottom first. A single one brings along the local branches that it is built on."""
    chain = _chain(folder, names, spec.base, report)
    for work in chain:  # all is checked before anything is made
        adopt.require_commits(work)
        if not adopt.project_of(work):
            adopt.require_trust(work.branch, work.strangers, trust)
    branches = [work.branch for work in chain]
    known = [adopt.project_of(work) for work in chain]
    goal = replace(spec, task=f"Ship {', '.join(branches)} as a stack", workflow=STACK, base=chain[0].base)
    begun = None  # by an earlier run, perhaps from another folder
    for layer in filter(None, known):
        if (parent := catalog.lookup(layer.manifest.parent, ("active",))) and parent.task() != goal.task:
            raise RelayError(f"{layer.manifest.branch} belongs to {parent.slug}", f"relay status {parent.slug}")
        begun = begun or parent
    try:
        stack = Stack(begun or create.create(folder, goal, report, confirm))
    except create.AlreadyActive as found:
        stack = Stack(found.project)
    with stack.alone():
        for work, old in zip(chain, known, strict=True):
            order = create.ProjectSpec("", agent=spec.agent, workflow=spec.workflow)
            layer = adopt.adopt(work, order, report, trust if old else lambda _: True)
            if layer.slug not in stack.parts():
                with layer.edit_manifest() as manifest:
                    manifest.parent = manifest.owner = stack.slug
                    manifest.start_sha, manifest.background = work.fork, layers.background(stack)
                layers.place(stack, layer.slug, None, f"added the layer {layer.slug}")
            workspace.ensure(catalog.get(layer.slug), report, confirm)
    _skip_outline(stack)
    return stack


def _skip_outline(stack: Stack) -> None:
    listing = "".join(f"- {layer.slug}: {layer.manifest.title}\n" for layer in stack.open_layers())
    for name, heading in (("requirements.md", "Each of these works on the merged code"), ("plan.md", "Bottom first")):
        if not stack.project.text(name):
            files.write_text(stack.project.dir / name, f"{heading}:\n\n{listing}")
    with stack.project.edit() as state:
        state.of("outline").status = "skipped"


def _chain(folder: Path, names: Sequence[str], base: str | Base | None, report: Progress) -> list[FoundBranch]:
    chain = [adopt.find(folder, names[0] if names else None, base, report)]
    if len(names) < 2 and (below := _branches_below(chain[0])):
        names, chain = [*below, chain[0].branch], [adopt.find(folder, below[0], base, report)]
    for name in names[1:]:
        last = chain[-1]
        work = adopt.find(folder, name, Base(last.branch, last.tip, last.branch), report)
        # The reflog knows where a branch began, also when the one below has been amended since.
        refs = (f"refs/heads/{last.branch}", work.tip)
        fork = query(work.repo.root, "merge-base", "--fork-point", *refs) or work.fork
        if fork == work.tip or repository.is_ancestor(work.repo.root, fork, last.fork):
            raise RelayError(f"{work.branch} is not built on {last.branch}: name a chain of branches, bottom first")
        chain.append(replace(work, fork=fork))
    return chain


def _branches_below(top: FoundBranch) -> list[str]:
    """Return the local branches whose tips lie between the trunk and this one's, bottom first."""
    root = top.repo.root
    since = top.trunk.commit if top.pull else top.fork  # a pull request's base is the branch below
    commits = git(root, "rev-list", "--first-parent", "--reverse", f"{since}..{top.tip}").split()[:-1]
    refs, below = repository.refs(root, "refs/heads"), []
    for commit in commits:
        here = [ref.removeprefix("refs/heads/") for ref, tip in refs.items() if tip == commit]
        if len(here := [name for name in here if name != top.trunk.branch]) > 1:
            raise RelayError(f"{' and '.join(here)} are at one commit: name the branches to adopt, bottom first")
        below += here
    return below
