"""Decide what to ask each forge and when: scheduled reads, the pulse, backing off, and the rate limit."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from relay_cli import forges
from relay_cli.config import user
from relay_cli.errors import RelayError
from relay_cli.forges.errors import ForgeError
from relay_cli.forges.snapshots import Allowance
from relay_cli.projects import catalog, watches
from relay_cli.projects.watches import Watch
from relay_cli.store.clock import stamp
from relay_cli.watcher import journal, observe

_PAUSES = (15, 15, 15, 15, 30, 30, 60)  # minutes until the next full read, by how many in a row found nothing new
_LONGEST_BACK_OFF = 15 * 60
RESERVE = 0.3  # the share of the hourly allowance that is left to the user's own tools
_MAX_READ_COST = 10  # points
OUTAGE_AFTER = 3  # reads in a row that fail, before the host is taken to be down


@dataclass
class _Host:
    next_pulse: float = 0
    pulse_failures: int = 0
    paused_until: float = 0
    pauses: int = 0
    pause_reason: str = ""


class Poller:
    """Reads watched pull requests when due. Due times count from now, so a laptop's sleep causes one catch-up."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._hosts: dict[str, _Host] = defaultdict(_Host)

    def step(self) -> float | None:
        """Do what is due. Returns when more will be, or None when nothing is watched."""
        self._period = user.load().watch_pulse_seconds
        for name in {watch.host for watch in watches.active()}:
            self._poll_host(name, self._hosts[name], [watch for watch in watches.active() if watch.host == name])
        hosts = self._hosts
        due = (max(hosts[w.host].paused_until, min(hosts[w.host].next_pulse, w.next_read)) for w in watches.active())
        return min(due, default=None)

    def _poll_host(self, name: str, host: _Host, watched: list[Watch]) -> None:
        now = self._clock()
        due = [watch for watch in watched if watch.next_read <= now]
        if now >= max(host.next_pulse, host.paused_until):
            host.next_pulse = now + self._period
            if others := [watch for watch in watched if watch not in due and not watch.failures]:
                due += self._pulse(name, host, others)
        failed_in_a_row = 0
        for watch in sorted(due, key=lambda watch: watch.failures):
            if self._clock() < host.paused_until:
                break
            problem = self._read(host, watch, scheduled=watch.next_read <= now)
            failed_in_a_row = failed_in_a_row + 1 if getattr(problem, "transient", False) else 0
            if problem and failed_in_a_row >= OUTAGE_AFTER:
                self._pause(host, problem.message)
        if self._clock() < host.paused_until:
            for watch in watched:
                _set_error(watch.slug, host.pause_reason)

    def _pulse(self, name: str, host: _Host, watched: list[Watch]) -> list[Watch]:
        """Return the watches whose pull request changed. A failure is not followed by a request for each."""
        try:
            pulse = forges.at(name).pulse(name, [observe.pull_of(watch) for watch in watched])
        except RelayError as error:
            host.pulse_failures += 1
            host.next_pulse = self._next_try(host.pulse_failures)
            self._pause_if_host_wide(host, error)
            for watch in watched:
                _set_error(watch.slug, error.message)
            return []
        host.pulse_failures = 0
        self._keep_reserve(name, host, pulse.allowance)
        for watch in watched:
            if (
                problem := pulse.errors.get(observe.pull_of(watch))
            ) != watch.error and host.paused_until <= self._clock():
                _set_error(watch.slug, problem)
        return [w for w in watched if pulse.signatures.get(observe.pull_of(w), w.signature) != w.signature]

    def _read(self, host: _Host, watch: Watch, scheduled: bool) -> RelayError | None:
        try:
            if (project := catalog.lookup(watch.slug, ("active",))) is None:
                watches.stop(watch.slug)
                return None
            found = observe.observe(project, watch, self._clock)
        except Exception as error:  # whatever is wrong with one pull request, the others are still read
            problem = error if isinstance(error, RelayError) else RelayError(f"{type(error).__name__}: {error}")
            with watches.edit(watch.slug) as stored:
                stored.failures += 1
                stored.next_read = self._next_try(stored.failures)
            _set_error(watch.slug, problem.message)
            self._pause_if_host_wide(host, problem)
            return problem
        self._keep_reserve(watch.host, host, found.snapshot.allowance)
        with watches.edit(watch.slug) as stored:
            is_news = found.blockers != stored.blockers
            if (is_news or scheduled) and stored.next_read == watch.next_read:  # else a push has just asked for a read
                stored.quiet_reads = 0 if is_news else stored.quiet_reads + 1
                stored.next_read = self._clock() + 60 * _PAUSES[min(stored.quiet_reads, len(_PAUSES) - 1)]
            stored.signature, stored.blockers, stored.failures = found.snapshot.signature, found.blockers, 0
        return None

    def _keep_reserve(self, name: str, host: _Host, allowance: Allowance) -> None:
        host.pauses = 0
        if allowance.remaining - _MAX_READ_COST < allowance.limit * RESERVE:
            forge, reset = forges.at(name), stamp(allowance.reset)
            reason = f"the rest of your {forge.title} allowance is left to you, until it resets at {reset}"
            self._pause(host, reason, allowance.reset)

    def _pause_if_host_wide(self, host: _Host, error: RelayError) -> None:
        if isinstance(error, ForgeError) and (error.retry_at or error.status == 401):
            self._pause(host, error.message, error.retry_at)

    def _pause(self, host: _Host, reason: str, until: float | None = None) -> None:
        host.pauses += 1
        host.paused_until = max(until or 0, self._next_try(host.pauses))
        host.pause_reason = reason

    def _next_try(self, failures: int) -> float:
        return self._clock() + min(self._period * 2.0 ** min(failures - 1, 10), _LONGEST_BACK_OFF)


def _set_error(slug: str, problem: str | None) -> None:
    with watches.edit(slug) as watch:
        if problem != watch.error:
            journal.note(slug, f"cannot read #{watch.number}: {problem}" if problem else f"#{watch.number} reads again")
        watch.error = problem
