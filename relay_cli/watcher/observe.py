"""One full read of a pull request: write its digest, and tell whoever has something new to do."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from relay_cli import forges
from relay_cli.config import user
from relay_cli.forges.model import PullId, Repository
from relay_cli.forges.snapshots import PullSnapshot
from relay_cli.mail import mailbox
from relay_cli.programs import pools
from relay_cli.programs.parent import pool_of
from relay_cli.projects import questions, watches
from relay_cli.projects.records import Project
from relay_cli.projects.watches import SeenPull, Watch
from relay_cli.pulls import attention, digests
from relay_cli.pulls.attention import Assessment
from relay_cli.sessions import launches, registry, requests
from relay_cli.stacks import records as stacks
from relay_cli.stacks.parent import stacked_on
from relay_cli.stacks.records import Stack
from relay_cli.store import paths
from relay_cli.store.clock import stamp
from relay_cli.store.locks import locked
from relay_cli.terminals import notifications
from relay_cli.text import listed, one_line, plain
from relay_cli.views import summary
from relay_cli.watcher import journal
from relay_cli.workflow import briefs

WAKES_UNATTENDED = 5
_FOR_A_SYNC = ("closed", "conflict", "behind")  # in a stack, a merge below causes these, and no model is needed


@dataclass(frozen=True)
class Observation:
    snapshot: PullSnapshot
    blockers: str  # the head, the feedback and whatever blocks the merge


def pull_of(watch: Watch) -> PullId:
    return PullId(Repository(watch.host, watch.owner, watch.name), watch.number)


def observe(
    project: Project, known: Watch, clock: Callable[[], float] = time.time, reader: str | None = None
) -> Observation:
    """Read a pull request, write its digest and wake whoever has work. A fault leaves the last state as it was.

    `reader` is the session that asks, which needs no waking.
    """
    with locked(paths.watches() / project.slug / "read.lock"):  # so that an older read cannot overwrite a newer one
        snapshot = forges.at(known.host).snapshot(pull_of(known))
        known = watches.read(project.slug) or known
        snapshot = replace(snapshot, has_ci=snapshot.has_ci or known.had_checks or bool(snapshot.checks))
        since = known.head_since if known.head_since and known.seen and known.seen.head == snapshot.head else clock()
        found = attention.assess(snapshot, user.load().trusted_reviewers, clock() - since)
        hold = project.state().hold
        # Merging it now would lose a change, be out of order, or bring in a known fault.
        if hold or stacked_on(project) or (found.ready and summary.findings_hold(project, project.state())):
            found = replace(found, ready=False)
        digests.write(project.slug, pull_of(known), snapshot, found)
        with watches.edit(project.slug, known) as watch:
            last, before = watch.seen, watch.seen and watches.summary(watch)
            watch.seen, watch.error, watch.hold = _seen(snapshot, found), None, hold
            watch.head_since, watch.had_checks = since, known.had_checks or bool(snapshot.checks)
            if (now := watches.summary(watch)) != before:
                journal.note(project.slug, f"#{watch.number} {now}")
                project.log("pull request", f"pull request #{watch.number}: {now}")
            _tell_person(project, watch, snapshot, found)
            work, needs_sync = found.items, False
            if stack := stacks.holding(project):
                work = [item for item in found.items if item.kind not in _FOR_A_SYNC]
                seen = (snapshot.state, snapshot.head, watch.seen.attention)
                is_news = last is None or (last.state, last.head, last.attention) != seen
                needs_sync = is_news and (snapshot.state == "merged" or work != found.items)
                if needs_sync:  # before the watch is saved, after which this is news no more
                    with stack.edit() as record:
                        record.is_due = True
            _tell_agent(project, watch, snapshot, replace(found, items=work), reader)
            if (pool := pool_of(project)) and snapshot.state != "open":
                pools.release(pool, project.slug)
            watch.active = watch.active and snapshot.state != "merged"
        # Only now, since the sync reads the watch. A launcher tries again by itself what a sync has left.
        if stack and (needs_sync or (stack.read().is_due and not registry.is_live(stack.slug) and not stack.is_busy())):
            _ask_for_sync(stack, watch)
    keys = sorted(item.key for item in (*found.items, *found.for_person))
    return Observation(snapshot, f"{snapshot.head} {now} {' '.join(keys)}")


def _seen(snapshot: PullSnapshot, found: Assessment) -> SeenPull:
    return SeenPull(
        time=stamp(),
        state=snapshot.state,
        head=snapshot.head,
        checks=snapshot.checks_state,
        approved=snapshot.approved,
        ready=found.ready,
        attention=[item.summary for item in found.items],
        for_person=[item.summary for item in found.for_person],
        is_behind=any(item.kind == "behind" for item in found.items),
        awaited=_awaited(snapshot),
    )


def _awaited(snapshot: PullSnapshot) -> str | None:
    states = {check.state for check in snapshot.checks}
    if snapshot.ejection:
        return "removed from the merge queue"
    if "pending" in states or snapshot.checks_state == "failed":
        return None
    if "held" in states:
        return "checks unknown" if any(check.is_hidden for check in snapshot.checks) else "checks wait for a person"
    if snapshot.unreported:
        return f"no report yet from {one_line(plain(listed(snapshot.unreported, 3)))}"
    return "no check reported yet" if snapshot.has_ci and not states else None


def _tell_person(project: Project, watch: Watch, snapshot: PullSnapshot, found: Assessment) -> None:
    news = {item.key: item.summary for item in found.for_person}
    if found.ready:
        news[f"ready {snapshot.head}"] = watches.good_news(snapshot.checks_state)
    if snapshot.state == "merged":
        news = {"merged": "merged"}
    if fresh := [text for key, text in news.items() if key not in watch.told_person]:
        _notify(project, f"#{watch.number}: {listed(fresh, 3)}")
    watch.told_person = list({*news, *(key for key in watch.told_person if key.startswith("ready "))})
    watch.told_person.sort()


def _tell_agent(project: Project, watch: Watch, snapshot: PullSnapshot, found: Assessment, reader: str | None) -> None:
    address, keys = project.manifest.owner or project.slug, {item.key for item in found.items}
    if snapshot.settled:  # else a conflict is only out of sight
        watch.told = sorted(keys.intersection(watch.told))
    asked = [question for question in project.state().questions if question.kind == "wakes"]
    acts = f"{found.person_acts} {sum(question.answer is not None for question in asked)}"
    if acts != watch.person_acts:
        watch.person_acts, watch.wakes = acts, 0
        questions.withdraw(project, "wakes")
    if not keys:
        _withdraw_wake(address, watch)
    # A wake can arrive just as a session ends, and then nobody has seen it.
    missed = (
        watch.fix
        and not registry.is_live(address)
        and watches.message_id(watch) in (m["id"] for m in mailbox.unshown(address))
    )
    if keys <= set(watch.told) and not missed:
        return None
    what, live = listed([item.summary for item in found.items], 4), registry.is_live(address)
    if reader != address:  # else the agent itself is looking
        if watch.wakes >= WAKES_UNATTENDED:
            return _ask_person(project, watch)
        _withdraw_wake(address, watch)
        watch.messages += 1
        mailbox.post(address, mailbox.RELAY, _wake_text(project, watch), watches.message_id(watch))
        watch.wakes += live or watch.fix
        if live:
            journal.note(project.slug, f"woke {address}: {what}")
        elif watch.fix:
            journal.note(project.slug, f"started a headless run: {what}")
            launches.in_background(["resume", address, "--headless"], paths.watches() / project.slug / "fix.log")
        else:
            journal.note(project.slug, f"no live session, so told the user: {what}")
            _notify(project, f"#{watch.number}: {what}. Run: relay resume {address}")
    watch.told = sorted({*watch.told, *keys})
    return None


def _wake_text(project: Project, watch: Watch) -> str:
    text, owner = briefs.attention(project, watch), project.manifest.owner
    return f"{text.splitlines()[0]}\nHave its agent deal with that: relay stack deliver {owner}" if owner else text


def _ask_for_sync(stack: Stack, watch: Watch) -> None:
    """Ask the stack's launcher to sync, since checks are best run in its environment; else start a sync."""
    if registry.is_live(stack.slug):
        requests.file(stack.slug, "stack-advance", slug=stack.slug)
        journal.note(watch.slug, f"asked {stack.slug} to sync")
    else:
        journal.note(watch.slug, f"{stack.slug} has no live session, so started a sync")
        launches.in_background(["stack", "advance", stack.slug], stack.project.dir / "advance.log")


def _ask_person(project: Project, watch: Watch) -> None:
    text = (
        f"The agent has been woken {WAKES_UNATTENDED} times for {watch.url} with no act of a person in between, and "
        f"there is more. Should it go on? See: relay pr watch digest {project.slug}"
    )
    if all(question.kind != "wakes" for question in project.state().open_questions):
        questions.ask(project, text, "wakes")
        journal.note(project.slug, f"{WAKES_UNATTENDED} wakes in a row, so asked the user")
        _notify(project, text)


def _withdraw_wake(address: str, watch: Watch) -> None:
    if watch.messages:
        mailbox.withdraw(address, watches.message_id(watch), mailbox.RELAY)


def _notify(project: Project, text: str) -> None:
    session = registry.read(project.slug)
    notifications.send(project.slug, text, session.tab if session else None)
