"""Put agents to work on a stack's layers, and advance the stack with none where that will do."""

import hashlib
import time
from collections import Counter
from pathlib import Path

from relay_cli import agents, terminals
from relay_cli.agents import skills
from relay_cli.config import user
from relay_cli.errors import RelayError, Waiting
from relay_cli.git.remotes import Unreachable
from relay_cli.mail import mailbox
from relay_cli.projects import hosting, merged, questions, watches
from relay_cli.projects.records import Project
from relay_cli.sessions import launcher, presence, registry
from relay_cli.sessions.launcher import PeriodicTask
from relay_cli.stacks import restack, sync
from relay_cli.stacks.records import Stack
from relay_cli.store import files, paths
from relay_cli.store.locks import is_held, locked
from relay_cli.terminals import notifications
from relay_cli.text import Progress, one_line, silent
from relay_cli.workflow import agent_runs, briefs, drive

TRIES = 4  # at one layer, in one delivery
POLL_SECONDS = 0.5
WAKE_SECONDS = 60  # that an idle agent is given to take up new mail


def deliver(stack: Stack, report: Progress, in_tabs: bool) -> bool:
    """Do all that needs an agent, bottom layer first, syncing between. True once every layer has merged."""
    tries: Counter[str] = Counter()
    with locked(_delivery_lock(stack)):
        while True:
            try:
                synced = sync.run(stack, report, go_on=bool(tries))
            except restack.RebaseConflict as conflict:
                tries[f"conflict {conflict.layer.slug}"] += 1
                if tries[f"conflict {conflict.layer.slug}"] > TRIES:
                    raise
                _resolve(conflict, report)
                continue
            layer = next((layer for layer in stack.open_layers() if _has_work(stack, layer)), None)
            if layer is None:
                return synced.finished
            tries[layer.slug] += 1
            if tries[layer.slug] > TRIES:
                raise RelayError(f"{layer.slug} does not get through", f"relay resume {layer.slug}")
            questions.stop_if_waiting(layer)
            report(f"{layer.slug}: {'following up' if layer.state().published else 'delivering'}")
            _hand_over_feedback(stack, layer)
            if registry.is_live(layer.slug) or (in_tabs and terminals.is_present() and not layer.state().published):
                _in_tab(layer, report)
            else:
                drive.in_subprocess(layer, report)


def ship_unattended(stack: Stack, report: Progress) -> None:
    """Do the ship phase of a headless stack, with no agent spending tokens on orchestration."""
    if not deliver(stack, report, in_tabs=False):
        lowest = stack.open_layers()[0]
        what = pull.url if (pull := lowest.state().pr) else lowest.manifest.branch
        raise Waiting(f"{what} is next for a person to merge", f"relay resume {stack.slug} --headless, after that")


def advance(stack: Stack) -> None:
    """Sync the stack in the background, and tell its agent, or else the person, only what needs them."""
    skill = skills.path(agents.get(stack.project.manifest.agent), "stack-ship")
    try:
        synced = sync.run(stack, silent, retry_checks=False)
    except RelayError as error:
        if getattr(error, "transient", False) or isinstance(error, Unreachable):
            return  # the sync is still due, and is tried again
        news, stage = [error.message], f"{stack.read().move} {error.message[:100]}"
    else:
        news = [f"{slug} failed its checks after it moved: {why}" for slug, why in synced.failed.items()]
        news += [f"{slug} needs a new review." for slug in synced.unreviewed]
        stuck = [layer for layer in stack.open_layers() if layer.slug in (*synced.failed, *synced.unreviewed)]
        stage = str([(layer.slug in synced.failed, merged.branch_tip(layer)) for layer in stuck])
        if not registry.is_live(stack.slug):  # a launcher tries these again by itself
            news += [f"{slug} was left alone, because {why}" for slug, why in synced.left.items()]
        if synced.finished and _is_shipping(stack):
            news = ["Every layer has merged. Go on with: relay phase done ship"]
    if news and not is_held(_delivery_lock(stack)):  # a delivery deals with all of that itself
        text = "\n".join([*news, f"See {skill} for what to do."])
        once = hashlib.sha256(f"{stack.parts()} {stage}".encode()).hexdigest()[:10]
        mailbox.post(stack.slug, mailbox.RELAY, text, f"stack-{once}")
        with stack.edit() as record:
            is_new, record.told = record.told != once, once
        if is_new and not registry.is_live(stack.slug):
            notifications.send(stack.slug, f"{one_line(news[0], 200)} Run: relay resume {stack.slug}")


def periodic_task(stack: Stack) -> PeriodicTask:
    """Return a launcher's task that syncs at the start, retries what was left, and polls where no watcher can."""
    is_first, has_watcher = True, hosting.destination(stack.project) is not None

    def catch_up() -> None:
        nonlocal is_first
        is_due, is_first = is_first or stack.read().is_due or not has_watcher, False
        if is_due and _is_shipping(stack) and not is_held(_delivery_lock(stack)):
            advance(stack)

    return launcher.every(user.load().watch_pulse_seconds, catch_up, at_once=True)


def _is_shipping(stack: Stack) -> bool:
    has_begun = any(stack.parts().values()) or any(layer.state().published for layer in stack.open_layers())
    return has_begun and stack.project.state().of("ship").status != "done"


def _has_work(stack: Stack, layer: Project) -> bool:
    state = layer.state()
    if state.deferred and layer.manifest.hold:
        return False
    now = presence.state(layer.slug)  # a live agent deals with its own mail, and what it changes is carried upward
    has_mail = mailbox.count(layer.slug) and (now in ("gone", "working") or _is_being_woken(layer))
    return bool(state.phase or (state.published and has_mail) or _new_feedback(stack, layer))


def _new_feedback(stack: Stack, layer: Project) -> list[str]:
    watch = watches.read(layer.slug)
    return sorted(set(watch.told) - set(stack.read().handed.get(layer.slug, ()))) if watch else []


def _hand_over_feedback(stack: Stack, layer: Project) -> None:
    if (fresh := _new_feedback(stack, layer)) and (watch := watches.read(layer.slug)):
        mailbox.post(layer.slug, mailbox.RELAY, briefs.attention(layer, watch), watches.message_id(watch))
        with stack.edit() as record:
            record.handed[layer.slug] = sorted({*fresh, *watch.told})
        mailbox.withdraw(stack.slug, watches.message_id(watch), mailbox.RELAY)


def _resolve(conflict: restack.RebaseConflict, report: Progress) -> None:
    """Have the layer's own agent resolve a conflict. A sandboxed orchestrator cannot write to a newer worktree."""
    layer = conflict.layer
    questions.stop_if_waiting(layer)
    agent, mail = agents.require(layer.manifest.agent), mailbox.waiting(layer.slug)
    prompt = [
        f"A rebase of Relay project {layer.slug} has stopped: {conflict.message}.",
        f"Resolve the conflicts and finish the rebase, then end your turn: Relay does the rest. {briefs.UNWATCHED}",
        layer.manifest.background or "",
        mailbox.render(mail) if mail else "",
        files.read_text(skills.path(agent, "rebase")) or "",
    ]
    agent_runs.run_agent(layer, agent, "rebase", "\n\n".join(filter(None, prompt)), report)
    questions.stop_if_waiting(layer)


def _in_tab(layer: Project, report: Progress) -> None:
    """Deliver a layer in a tab.

    A tab that this opened is closed again once the layer is published and its agent has finished speaking.
    """
    opened = drive.detached(layer, report, unless_live=True)
    report(f"{layer.slug}: running in a tab; to watch: relay attach {layer.slug}")
    while registry.is_live(layer.slug):
        state = layer.state()
        if (now := presence.state(layer.slug)) in ("idle", "unknown") and not _is_being_woken(layer):
            questions.stop_if_waiting(layer)
            if state.phase is None or state.deferred:
                if opened:
                    launcher.stop(layer.slug)
                return
            if presence.is_stuck(layer.slug, now):
                fix = f'relay send {layer.slug} "Carry on", or to see why: relay attach {layer.slug}'
                raise RelayError(f"the agent of {layer.slug} has stopped at {state.phase}, and is idle", fix)
        time.sleep(POLL_SECONDS)
    if layer.state().phase and not layer.state().deferred:
        questions.stop_if_waiting(layer)
        raise RelayError(f"the session of {layer.slug} ended at {layer.state().phase}", f"relay resume {layer.slug}")


def _is_being_woken(layer: Project) -> bool:
    return bool(mailbox.unshown(layer.slug)) and time.time_ns() - mailbox.version(layer.slug) < WAKE_SECONDS * 10**9


def _delivery_lock(stack: Stack) -> Path:
    return paths.lock_file(f"deliver-{stack.slug}")
