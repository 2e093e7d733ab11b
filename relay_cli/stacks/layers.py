"""Add and drop layers, and write into each what it needs to know of its stack."""

import re
from dataclasses import replace
from itertools import takewhile
from typing import Any

from relay_cli import forges, markdown
from relay_cli.checkouts.consent import nobody_to_ask
from relay_cli.errors import RelayError
from relay_cli.git import bases
from relay_cli.projects import archive, catalog, create, hosting, merged, settings
from relay_cli.projects.records import Project
from relay_cli.pulls import evidence
from relay_cli.stacks.records import Stack
from relay_cli.text import Progress

SECTION = "stack"


def add(stack: Stack, spec: create.ProjectSpec, report: Progress, before: str | None = None) -> Project:
    """Create a project on top, or below the layer `before`. Adding the same task again gives the same layer."""
    settings.of(stack.project).config.require_pull_request(spec.workflow, "a layer")
    with stack.alone():
        if above := before and find_open(stack, before):
            refuse_halfway(stack)
        below = list(takewhile(lambda layer: layer.slug != above, stack.open_layers()))[-1:]
        start: str | bases.Base = stack.base
        if below:
            start = bases.Base(below[0].remote_branch, merged.branch_tip(below[0]) or "", below[0].slug)
        extra = {"parent": stack.slug, "owner": stack.slug, "background": background(stack)}
        spec = replace(spec, agent=spec.agent or stack.project.manifest.agent, base=start, extra=extra)
        try:
            layer = create.create(stack.project.worktree, spec, report, nobody_to_ask)
        except create.AlreadyActive as found:
            if found.project.manifest.parent != stack.slug:
                raise
            layer = found.project
        if layer.slug not in stack.parts():
            place(stack, layer.slug, above, f"added the layer {layer.slug}")
        describe(stack)
    return catalog.get(layer.slug)


def place(stack: Stack, slug: str, above: str | None, news: str) -> None:
    """Put an unmerged layer just below another, or on top."""
    present = stack.parts() | {slug: False}
    order = [each for each in present if each != slug]
    order.insert(order.index(above) if above else len(order), slug)
    stack.set_parts({each: present[each] for each in order}, news)
    describe(stack)


def find_open(stack: Stack, name: str) -> str:
    """Return the slug of the unmerged layer that a name, or the start of one, stands for."""
    if name not in stack.parts() and (found := catalog.pick(name, {"layers": list(stack.parts())})):
        name = found[1]
    if stack.parts().get(name) is not False:
        raise RelayError(f"{name} is not an unmerged layer of {stack.slug}", f"relay stack status {stack.slug}")
    return name


def continue_or_abort(stack: Stack, giving_up: str = "to give it up") -> str:
    """Return an error's `fix` for a sync that has stopped: two whole commands, one a line."""
    sync = f"relay stack sync {stack.slug}"
    return f"{sync} --continue\n  or, {giving_up}: {sync} --abort"


def refuse_halfway(stack: Stack) -> None:
    if stack.read().move:
        raise RelayError("a sync has stopped halfway", continue_or_abort(stack))


def drop(stack: Stack, name: str, report: Progress) -> Project:
    """Take a layer out of the stack.

    Its work is saved by archiving. The layers above lose its commits at the next sync.
    """
    with stack.alone():
        layer = catalog.get(find_open(stack, name))
        refuse_halfway(stack)
        if (pull := hosting.pull_of(layer)) and forges.get_pull(pull).state == "open":
            report(f"Closed {forges.update_pull(pull, state='closed').url}")
        archive.archive(layer, report, force=True)
        order, carried = list(stack.parts()), stack.read().carried
        kept = {slug: has_merged and carried.get(slug) != layer.slug for slug, has_merged in stack.parts().items()}
        del kept[layer.slug]  # and what was merged into it is open again
        with stack.edit() as record:
            record.dropped[layer.slug] = order[order.index(layer.slug) + 1 :]
        stack.set_parts(kept, f"dropped the layer {layer.slug}")
    report(f"Dropped {layer.slug} with its change. To undo that: relay stack restore {stack.slug} {layer.slug}")
    return layer


def describe(stack: Stack) -> None:
    """Tell each open layer what it is based on, whether its pull request must wait, and how to list the stack."""
    target, layers = hosting.destination(stack.project), stack.open_layers()
    is_fork = target is not None and target.source != target.repository
    rows = _rows(stack, hosting.forge(stack.project).pull_sign)
    for below, layer in zip([None, *layers], layers, strict=False):
        lines = [
            f"1. **{row}** (this pull request)" if slug == layer.slug else f"1. {row}" for slug, row in rows.items()
        ]
        wanted: dict[str, Any] = {
            "base_branch": below.remote_branch if below else stack.base,
            "stacked_on": below and below.slug,
            "hold": f"pull requests from a fork cannot be chained, so it opens when {below.slug} has merged"
            if below and is_fork
            else None,
            "sections": {
                **layer.manifest.sections,
                SECTION: "\n".join(["### Stack\n\nMerge in this order:\n", *lines]),
            },
        }
        if not layer.is_archived and any(getattr(layer.manifest, key, None) != value for key, value in wanted.items()):
            with layer.edit_manifest() as manifest:
                for key, value in wanted.items():
                    setattr(manifest, key, value)


def refresh_listings(stack: Stack) -> None:
    """Rewrite the list in each open pull request, and nothing else of it."""
    describe(stack)
    for layer in stack.open_layers():
        state, wanted = layer.state(), evidence.section(SECTION, layer.manifest.sections.get(SECTION, ""))
        if not state.published or wanted in state.published.evidence or not (known := hosting.pull_of(layer)):
            continue
        pull = forges.get_pull(known)
        if (body := _relisted(pull.body, wanted)) != pull.body:
            forges.update_pull(known, body=body)
        with layer.edit() as edited:
            if edited.published:
                edited.published.evidence = _relisted(edited.published.evidence, wanted)


def carried_into(stack: Stack) -> dict[str, str]:
    """Return each layer that was merged into another which is still open, with that other."""
    present = stack.parts()
    return {
        slug: into for slug, into in stack.read().carried.items() if present.get(slug) and present.get(into) is False
    }


def _rows(stack: Stack, sign: str) -> dict[str, str]:
    rows, carried = {}, carried_into(stack)
    for slug, has_merged in stack.parts().items():
        layer = catalog.get(slug)
        state = layer.state()
        title = markdown.text((state.published and state.published.title) or layer.manifest.title, 100)
        number = f"{sign}{state.pr.number} " if state.pr and state.pr.number else ""
        where = f" into {markdown.text(carried[slug])}" if slug in carried else ""
        rows[slug] = f"{number}{title}{f' (merged{where})' if has_merged else ''}"
    return rows


def _relisted(body: str, wanted: str) -> str:
    start, end = evidence.section(SECTION, "\0").split("\0")
    return re.sub(f"{re.escape(start)}.*?{re.escape(end)}", lambda _: wanted, body, count=1, flags=re.DOTALL)


def background(stack: Stack) -> str:
    folder = stack.project.dir
    return (
        f"This is one layer of the stack {stack.slug}. Its goal and the person's decisions are in "
        f"{folder / 'requirements.md'}, and the layers in {folder / 'plan.md'}. Do this layer's task only."
    )
