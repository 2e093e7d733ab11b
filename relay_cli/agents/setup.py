"""Add Relay's skills and hooks to an agent, and take exactly those away again."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import Field

from relay_cli.agents import hooks, settings, skills
from relay_cli.agents.protocol import AgentAdapter, InteractiveAgent, is_interactive
from relay_cli.config import user
from relay_cli.config.models import Record
from relay_cli.errors import RelayError
from relay_cli.store import locks, paths, records
from relay_cli.text import Progress


class Receipt(Record):
    """What set-up changed. Each path is recorded before it changes, so that a killed set-up can be undone."""

    fingerprint: str = ""
    skill_folders: list[str] = Field(default_factory=list)  # a variable such as CODEX_HOME can move them
    hooks_files: list[str] = Field(default_factory=list)
    created: list[str] = Field(default_factory=list)  # files and folders that were not there before


def before_launch(agent: AgentAdapter, report: Progress) -> None:
    for line in filter(None, (*(f"warning: {line}" for line in settings.ignored()), *ensure(agent), agent.guard_gap())):
        report(line)


def ensure(agent: AgentAdapter) -> list[str]:
    """Set the agent up unless that is done and current. Returns what to tell the user."""
    rendered = _render(agent)
    if _is_current(agent, rendered):
        return []
    with _changing(agent):
        if _is_current(agent, rendered):
            return []
        verb = "Updated" if _receipt(agent).fingerprint else "Set up"
        notices = _install(agent, rendered)
    return [f"{verb} Relay's skills for {agent.title} in {skills_folder(agent)}", *notices]


def skills_folder(agent: AgentAdapter) -> Path:
    """Return where the agent finds Relay's skills. One that is headless only is given their paths instead of links."""
    return agent.skill_folders()[0] if is_interactive(agent) else skills.package(agent)


def generate(agent: AgentAdapter) -> None:
    """Write the skills without linking them, for a brief that names a skill by its path."""
    if _receipt(agent).fingerprint != skills.fingerprint(rendered := _render(agent)):
        with _changing(agent):
            skills.write(agent, rendered)


def _render(agent: AgentAdapter) -> skills.Rendered:
    return skills.render(agent, skills.collect(user.load().skills_overlay))


def was_run(agent: AgentAdapter) -> bool:
    return _receipt_path(agent).exists()


def is_sound(agent: AgentAdapter) -> bool:
    """Whether set-up would change nothing."""
    rendered, file = _render(agent), agent.hooks_file() if is_interactive(agent) else None
    return _is_current(agent, rendered) and not (file and hooks.add(hooks.read(file)))


def install(agent: AgentAdapter) -> list[str]:
    """Set the agent up afresh. Returns what to tell the user."""
    rendered = _render(agent)
    with _changing(agent):
        notices = _install(agent, rendered)
    if not is_interactive(agent):
        return [f"Wrote {len(_names(rendered))} skills to {skills_folder(agent)}"]
    linked = [name for name in _names(rendered) if skills.is_linked(agent, name)]
    return [f"Linked {len(linked)} skills into {agent.skill_folders()[0]}: {', '.join(linked)}", *notices]


def choose_overlay(agent: AgentAdapter, folder: Path | None) -> None:
    """Validate and store the user's folder of skills, which replace Relay's for every agent."""
    overlay = os.path.abspath(folder.expanduser()) if folder else None
    skills.render(agent, skills.collect(overlay))
    with user.update() as config:
        config.skills_overlay = overlay


def uninstall(agent: AgentAdapter) -> list[str]:
    """Remove the skills and hooks that set-up added. Returns what to tell the user."""
    removed = []
    with _changing(agent):
        receipt = _receipt(agent)
        receipt.fingerprint = ""
        _note_places(agent, receipt)
        records.write(_receipt_path(agent), receipt)
        for folder in map(Path, receipt.skill_folders):
            if links := _our_links(agent, folder):
                for link in links:
                    link.unlink()
                removed.append(f"Removed {len(links)} skills from {folder}")
        for file in map(Path, receipt.hooks_files):
            try:
                data = hooks.read(file)
            except RelayError as error:
                removed.append(f"Left {file.name} as it is: {error.message}")
                continue
            if hooks.remove(data):
                records.write_json(file, data)
                removed.append(f"Removed Relay's hooks from {file}")
            if data == {"hooks": {}} and str(file) in receipt.created:
                file.unlink()
        for created in sorted(receipt.created, reverse=True):
            with suppress(OSError):  # it holds something of the user's by now
                os.rmdir(created)
        shutil.rmtree(skills.package(agent).parent)
    return removed


@contextmanager
def _changing(agent: AgentAdapter) -> Iterator[None]:
    with locks.locked(paths.lock_file(f"setup-{agent.name}")):
        try:
            yield
        except OSError as error:
            where = error.filename2 or error.filename
            raise RelayError(f"cannot change {where} for {agent.title}: {error.strerror}") from None


def _is_current(agent: AgentAdapter, rendered: skills.Rendered) -> bool:
    """Whether the skills are written and linked. Missing hooks are left to `guard_gap` to report."""
    receipt = _receipt(agent)
    is_written = all((skills.package(agent) / file).is_file() for file in rendered)
    if not is_written or receipt.fingerprint != skills.fingerprint(rendered):
        return False
    return not is_interactive(agent) or (
        str(agent.skill_folders()[0]) in receipt.skill_folders
        and all(
            skills.is_ours(agent, skills.link(agent, name)) != bool(skills.users_own(agent, name))
            for name in _names(rendered)
        )
    )


def _install(agent: AgentAdapter, rendered: skills.Rendered) -> list[str]:
    receipt = _receipt(agent)
    receipt.fingerprint = ""
    _note_places(agent, receipt)
    records.write(_receipt_path(agent), receipt)
    skills.write(agent, rendered)
    notices = [*_link(agent, _names(rendered)), *_add_hooks(agent)] if is_interactive(agent) else []
    receipt.fingerprint = skills.fingerprint(rendered)
    records.write(_receipt_path(agent), receipt)
    return notices


def _note_places(agent: AgentAdapter, receipt: Receipt) -> None:
    if not is_interactive(agent):
        return
    folder, file = agent.skill_folders()[0], agent.hooks_file()
    receipt.skill_folders = sorted({*receipt.skill_folders, str(folder)})
    places = [folder, *folder.parents]
    if file:
        receipt.hooks_files = sorted({*receipt.hooks_files, str(file)})
        places.append(file)
    receipt.created = sorted({*receipt.created, *(str(place) for place in places if not os.path.lexists(place))})


def _link(agent: InteractiveAgent, names: list[str]) -> Iterator[str]:
    folder = agent.skill_folders()[0]
    folder.mkdir(parents=True, exist_ok=True)
    for link in _our_links(agent, folder):
        if link.name not in names or skills.users_own(agent, link.name):
            link.unlink()
    for name in names:
        if theirs := skills.users_own(agent, name):
            yield f"Kept your own skill {theirs}. Relay's workflows read {skills.path(agent, name)} instead"
        elif not skills.link(agent, name).is_symlink():
            skills.link(agent, name).symlink_to(skills.path(agent, name).parent)


def _add_hooks(agent: InteractiveAgent) -> Iterator[str]:
    if not (file := agent.hooks_file()):
        return
    try:
        data = hooks.read(file)
    except RelayError as error:  # everything but the guard works without hooks
        yield f"Left {file.name} as it is, without Relay's hooks: {error.message}"
        return
    if hooks.add(data):
        records.write_json(file, data)
        yield f"Added Relay's hooks to {file}. They do nothing outside a Relay session"


def _our_links(agent: AgentAdapter, folder: Path) -> list[Path]:
    return [entry for entry in folder.glob("*") if skills.is_ours(agent, entry)]


def _names(rendered: skills.Rendered) -> list[str]:
    return sorted({file.partition("/")[0] for file in rendered})


def _receipt_path(agent: AgentAdapter) -> Path:
    return skills.package(agent).parent / "setup.json"


def _receipt(agent: AgentAdapter) -> Receipt:
    return records.read(_receipt_path(agent), Receipt) or Receipt()
