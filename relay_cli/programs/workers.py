"""Start an item's worker, send it changes, and clean up after it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relay_cli import agents, forges, terminals
from relay_cli.checkouts.consent import nobody_to_ask
from relay_cli.config.choices import Choice
from relay_cli.errors import RelayError
from relay_cli.mail import mailbox
from relay_cli.programs import children, model
from relay_cli.programs.model import UNDER_WAY, Item, ProgramPlan
from relay_cli.programs.records import Program
from relay_cli.projects import archive, catalog, create, hosting, watches, workspace
from relay_cli.projects.questions import RELAYED
from relay_cli.projects.records import Project
from relay_cli.sessions import launcher, presence, registry
from relay_cli.store import caller, files, paths
from relay_cli.store.locks import locked
from relay_cli.text import Progress
from relay_cli.workflow import amendments, drive


@dataclass(frozen=True)
class RoutedChange:
    route: str  # worker, follow-up, or repeated
    item: str
    text: str


def dispatch_lock(program: Program, item: Item) -> Path:
    return paths.lock_file(f"dispatch-{program.slug}-{item.id}")


def dispatch(program: Program, item_id: str, launch: bool, report: Progress) -> Project:
    """Create an item's project, and start its worker.

    The slot is taken first, so a second dispatch, or one after a kill, only finishes what the first began.
    """
    item = program.read().item(item_id)
    if launch:
        agents.require(item.agent)
    with locked(dispatch_lock(program, item)):
        with program.edit() as edit:
            item = edit.plan.item(item.id)
            if is_first := item.status not in UNDER_WAY:
                _check_may_start(program, edit.plan, item)
                item.status, item.project = "dispatched", f"{program.slug}-{item.id}"
        try:
            project = _project(program, edit.plan, item, report)
        except RelayError:
            if is_first:
                with program.edit() as edit:
                    edit.plan.item(item.id).status, edit.plan.item(item.id).project = "pending", None
            raise
        if is_first:
            with program.edit() as edit:
                edit.events.append(f"dispatched {item.id} to {item.agent}")
        if launch:
            drive.detached(project, report, unless_live=True)
    return project


def revive(program: Program, report: Progress) -> None:
    """Restart the workers and watches that are missing. One that cannot start holds up no other."""
    for item in program.read().items:
        if item.status in UNDER_WAY:
            try:
                was_live = registry.is_live(item.project or "")
                hosting.keep_watched(dispatch(program, item.id, False, report))
                dispatch(program, item.id, True, report)
                report(f"{item.id}: {'its worker is running' if was_live else 'restarted its worker'}")
            except (RelayError, OSError) as error:
                report(f"warning: {item.id}: {error}")


def request_change(program: Program, item_id: str, body: str, sender: str, report: Progress) -> RoutedChange:
    """Send a requested change to an item's worker, or make it a new item.

    An approval is for the code that was approved, so a change after it goes in a follow-up.
    """
    mailbox.check_body(body, "the request")
    item, key = program.read().item(item_id), children.request_key(body)
    if item.status in ("pending", "cancelled"):
        fix = f"relay program item update {program.slug} {item.id}" if item.status == "pending" else None
        raise RelayError(f"{item.id} is {item.status}, so it has no worker to ask", fix)
    stage = None if key in item.requests else _stage(item, report)
    if stage == "closed":
        raise RelayError(f"the pull request of {item.id} was closed: reopen it, or add a new item")
    with program.edit() as edit:
        item = edit.plan.item(item.id)
        if key in item.requests:
            routed = RoutedChange(
                "repeated", item.requests[key], f"This request has gone to {item.requests[key]} already."
            )
        elif stage in ("approved", "merged"):
            if stage == "merged":
                edit.events.extend(children.record(edit.plan, item, "merged"))
            later = model.follow_up(edit.plan, item, body)
            edit.events.append(f"added {later.id}: {later.title}")
            routed = RoutedChange("follow-up", later.id, f"{item.id} is {stage}, so this is the follow-up {later.id}.")
        else:
            amendments.add(children.project_of(item), body, sender != mailbox.PERSON or not caller.is_person())
            text = f"A change to your item, which is now part of its task:\n\n{body}\n\nGo on with: relay phase next"
            mailbox.post(item.project or "", sender, text, f"change-{key}")
            edit.events.append(f"asked {item.id} for a change: {body[:200]}")
            routed = RoutedChange("worker", item.id, f"Sent to the worker of {item.id}.")
        item.requests[key] = routed.item
    if stage == "merged" or routed.route == "worker":
        try:
            dispatch(program, routed.item, True, report)
        except RelayError as error:
            report(f"{routed.item} has not started: {error.message}")
    return routed


def clean_up(program: Program, item_id: str, report: Progress) -> None:
    """Archive a finished item's project.

    Each step does nothing when it has been done, and archiving saves whatever the merge did not take.
    """
    item = program.read().item(item_id)
    if not item.is_over:
        raise RelayError(f"{item.id} is {item.status}, not merged or cancelled", f"relay program tick {program.slug}")
    if slug := item.project:
        watches.stop(slug)
        if (state := presence.state(slug)) in ("working", "dialog"):
            raise RelayError(
                f"the worker of {item.id} is {presence.WORDS.get(state, state)}: try again when it is idle"
            )
        launcher.stop(slug)
        if (session := registry.read(slug)) and session.tab and session.in_own_tab:
            terminals.of(session.tab).close(session.tab)
        if project := catalog.lookup(slug):
            archive.archive(project, report, force=True)
    with program.edit(even_ended=True) as edit:
        if not edit.plan.item(item.id).cleaned:
            edit.plan.item(item.id).cleaned = True
            edit.events.append(f"cleaned up {item.id}")


def _check_may_start(program: Program, plan: ProgramPlan, item: Item) -> None:
    children.look(plan)
    reasons = {other.id: why for other, why in model.queue(plan, program.altered(plan)).blocked}.get(item.id)
    if item.is_over or reasons:
        why = "; ".join(reasons or [f"it is {item.status}"])
        fix = None if item.is_over else model.way_to_start(plan, item, program.altered(plan))
        raise RelayError(f"{item.id} is not ready: {why}", fix)
    if not model.room_to_build(plan):
        fix = f"relay program update {program.slug} --max-building N"
        raise RelayError(f"{item.id} has to wait: {plan.max_building} items are being built, which is the limit", fix)


def _project(program: Program, plan: ProgramPlan, item: Item, report: Progress) -> Project:
    try:
        project = children.project_of(item)
    except children.Missing:
        if item.status == "in-review":
            raise
        background = (
            f"This is item {item.id} of the program {program.slug}, whose goal is in {program.dir / 'goal.md'}. "
            "Do this item only. Your questions (relay ask) go to its tech lead; end your turn after asking, "
            "and you will be woken."
        )
        extra: dict[str, Any] = {
            "parent": program.slug,
            "pool": program.slug,
            "questions_to": program.slug,
            "background": background,
        }
        if item.model or item.effort:
            extra["choices"] = {item.agent: Choice(model=item.model, effort=item.effort)}
        spec = create.ProjectSpec(
            _assignment(program, plan, item), item.project, item.agent, item.workflow, extra=extra
        )
        return create.create(Path(item.repo), spec, report, nobody_to_ask)
    if project.manifest.parent != program.slug:
        raise RelayError(
            f"the name {project.slug} belongs to a project outside this program; cancel this item, and add it again"
        )
    if project.is_archived:
        raise RelayError(f"{project.slug} is archived", f"relay restore {project.slug}")
    if project.manifest.status == "creating":
        workspace.ensure(project, report, nobody_to_ask)
    return project


def _assignment(program: Program, plan: ProgramPlan, item: Item) -> str:
    """Return the task for an item's worker.

    The contracts are copied in whole, so that the task stays true whatever becomes of the program.
    """
    if altered := set(item.contracts).intersection(program.altered(plan)):
        raise RelayError(f"contract {min(altered)} was changed after it was published: publish it again")
    parts = [item.title, item.body]
    decided = [d for d in plan.decisions if d.answer and d.item in (None, item.id)]
    parts += [f"Decided by the person{RELAYED * d.is_relayed}: {d.question}\n{d.answer}" for d in decided]
    if item.contracts:
        parts.append(
            "These contracts bind your interfaces and acceptance criteria, not your steps. Ask if one cannot be met."
        )
    for contract in map(plan.contract, item.contracts):
        parts.append(f"## Contract {contract.ref}\n\n{files.read_text(program.contract_file(contract))}")
    return "\n\n".join(filter(None, parts))


def _stage(item: Item, report: Progress) -> str:
    """Return how far an item's pull request has come.

    It asks GitHub. If that cannot be read, this raises before anything is written.
    """
    if item.status == "merged":
        return "merged"
    if (pull := hosting.pull_of(children.project_of(item))) is None:
        return children.pull_state(item, report)
    seen = forges.of(pull.repository).snapshot(pull)
    return "approved" if seen.state == "open" and (seen.approved or seen.in_queue) else seen.state


def sender(program: Program) -> str:
    return program.slug if caller.session() else mailbox.PERSON
