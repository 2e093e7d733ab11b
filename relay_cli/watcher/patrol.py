"""Check each patrolled program, and wake its idle lead when something needs it. No program is changed."""

from collections.abc import Callable
from contextlib import suppress

from relay_cli.config import user
from relay_cli.errors import RelayError
from relay_cli.mail import mailbox
from relay_cli.programs import children, model, needs, patrols, workers
from relay_cli.programs.children import Child
from relay_cli.programs.model import ProgramPlan
from relay_cli.programs.needs import LeadNeed
from relay_cli.programs.patrols import Patrol
from relay_cli.programs.records import Program
from relay_cli.sessions import presence
from relay_cli.store.locks import is_held
from relay_cli.terminals import notifications
from relay_cli.text import silent
from relay_cli.watcher import journal

PERIOD = 2
REMIND_AFTER = 2 * 3600


class Patroller:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._fetched: dict[str, float] = {}
        self._merged: dict[str, set[str]] = {}

    def step(self) -> float | None:
        """Check every patrolled program. Returns when to do so again, or None if there is none."""
        slugs = patrols.active()
        for slug in slugs:
            try:
                self.look(Program(slug))
            except Exception as error:  # whatever is wrong with one program, the others are still patrolled
                with patrols.edit(slug) as patrol:
                    patrol.error = str(error)
        return self._clock() + PERIOD if slugs else None

    def look(self, program: Program) -> list[LeadNeed]:
        plan = program.read()
        # Asked first: a worker that finished starting just after the look would pass for dead.
        starting = {
            item.id
            for item in plan.items
            if item.status in model.UNDER_WAY and is_held(workers.dispatch_lock(program, item))
        }
        seen = children.look(plan)
        found = needs.of(plan, model.queue(plan, program.altered(plan)), seen, self._merged_on_plain_remote(plan, seen))
        found = [need for need in found if need.key.rpartition(" ")[2] not in starting]
        has_mail = any(not message["id"].startswith(patrols.WAKE) for message in mailbox.waiting(program.slug))
        with patrols.edit(program.slug) as patrol:
            patrol.error = None
            self._wake_lead(program.slug, patrol, found, has_mail)
        return found

    def _wake_lead(self, slug: str, patrol: Patrol, found: list[LeadNeed], has_mail: bool) -> None:
        """Wake the lead for a new need or a reminder. New mail wakes it without the patrol."""
        keys, state, now = {need.key for need in found}, presence.state(slug), self._clock()
        patrol.woken_for = sorted(keys.intersection(patrol.woken_for))
        patrol.told_person = sorted(keys.intersection(patrol.told_person))
        if not (found or has_mail):
            patrol.remind_at = None
            patrols.withdraw_wake(slug)
            return
        patrol.remind_at = patrol.remind_at or now + REMIND_AFTER
        if state == "gone" and keys - set(patrol.told_person):
            patrol.told_person = sorted(keys)
            notifications.send(slug, f"{found[0].text}. The lead is not running: relay program resume {slug}")
        is_due = keys - set(patrol.woken_for) or now >= patrol.remind_at
        if is_due and state == "idle" and not mailbox.unshown(slug):
            patrols.withdraw_wake(slug)
            patrol.woken_for, patrol.remind_at = sorted(keys), now + REMIND_AFTER
            patrol.wakes += 1
            lines = [f"- {need.text}\n  {need.command}" for need in found]
            lines += ["- You have unacknowledged mail\n  relay inbox"] * has_mail
            mailbox.post(
                slug, mailbox.RELAY, "\n".join(["The program needs you:", *lines]), patrols.WAKE + mailbox.new_id()
            )
            journal.note(slug, f"woke the lead: {', '.join(sorted(keys)) or 'mail'}")

    def _merged_on_plain_remote(self, plan: ProgramPlan, seen: dict[str, Child]) -> set[str]:
        """Return the items that git shows as merged on a plain remote, fetching once a pulse period."""
        if self._clock() - self._fetched.get(plan.slug, 0) >= user.load().watch_pulse_seconds:
            self._fetched[plan.slug], self._merged[plan.slug] = self._clock(), set()
            for item in plan.items:
                if item.status == "in-review" and not seen[item.id].view.get("pr"):
                    with suppress(RelayError):
                        if children.pull_state(item, silent) == "merged":
                            self._merged[plan.slug].add(item.id)
        return self._merged[plan.slug]
