"""Examine everything that Relay depends on, and mend what is safe to mend."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from relay_cli import agents, forges, terminals
from relay_cli.agents import settings as user_settings
from relay_cli.agents import setup
from relay_cli.agents.protocol import AgentAdapter
from relay_cli.checkouts.consent import nobody_to_ask
from relay_cli.config import user
from relay_cli.errors import RelayError
from relay_cli.forges import remotes as forge_remotes
from relay_cli.git import rebases, repository, worktrees
from relay_cli.git.run import require_version
from relay_cli.projects import archive, catalog, moves, rebuild, settings, workspace
from relay_cli.projects.records import REPAIR, Project
from relay_cli.sessions import registry
from relay_cli.store import paths
from relay_cli.store.records import Damaged
from relay_cli.text import Progress, counted


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    status: Literal["ok", "warning", "error", "fixed"]
    detail: str
    fix: str | None = None
    mend: Callable[[], object] | None = None


def examine(report: Progress, mend: bool) -> Iterator[Diagnosis]:
    examinations: list[tuple[str, Callable[[], Iterator[Diagnosis]]]] = [
        ("git", _git),
        ("config", _config),
        *((name, partial(_agent, agents.get(name))) for name in agents.NAMES),
        ("other agents", _other_agents),
        ("terminal", _terminal),
        ("token", _token),
        ("records", partial(_records, report)),
    ]
    for subject, examination in examinations:
        try:
            for finding in examination():
                yield _mended(finding) if mend and finding.mend else finding
        except RelayError as error:
            yield Diagnosis(subject, "error", error.message, error.fix)


def _mended(finding: Diagnosis) -> Diagnosis:
    assert finding.mend
    try:
        finding.mend()
    except (RelayError, OSError) as error:
        return replace(finding, detail=f"{finding.detail}; mending it failed: {error}", mend=None)
    return replace(finding, status="fixed", detail=f"before: {finding.detail}", fix=None, mend=None)


def _git() -> Iterator[Diagnosis]:
    yield Diagnosis("git", "ok", require_version())


def _config() -> Iterator[Diagnosis]:
    ignored = user_settings.ignored()
    yield from (Diagnosis("config", "warning", line) for line in ignored)
    user_settings.effective()
    home = paths.home()
    if home.exists() and home.stat().st_mode & 0o077:
        yield Diagnosis("config", "warning", f"others can read {home}", f"chmod 700 {home}", lambda: home.chmod(0o700))
    elif not ignored:
        yield Diagnosis("config", "ok", str(user.path()))


def _agent(agent: AgentAdapter) -> Iterator[Diagnosis]:
    config, name = user.load(), agent.name
    is_default = name == config.default_agent.strip().lower()
    if not shutil.which(agent.program):
        yield Diagnosis(name, "error" if is_default else "warning", "not installed", agent.install_command)
        return
    if missing := agent.missing_flags():
        yield Diagnosis(name, "error", f"this version lacks {', '.join(missing)}", agent.install_command)
    else:
        found = f"{shutil.which(agent.program)}, in mode {agents.mode_of(agent, config)}"
        try:
            yield Diagnosis(name, "ok", f"{found}, {'signed in' if agent.check_sign_in() else 'sign-in not checked'}")
        except RelayError as error:
            yield Diagnosis(name, "error" if is_default else "warning", error.message, error.fix)
    if not (is_default or setup.was_run(agent)):
        yield Diagnosis(f"{name} skills", "ok", "not set up; the first launch does that")
        return
    if setup.is_sound(agent):
        yield Diagnosis(f"{name} skills", "ok", str(setup.skills_folder(agent)))
    else:
        detail = "skills or hooks are missing or out of date"
        yield Diagnosis(f"{name} skills", "warning", detail, f"relay setup {name}", partial(setup.install, agent))
    gap = agent.guard_gap()
    yield Diagnosis(f"{name} hooks", "warning" if gap else "ok", gap or "the guard will run")


def _other_agents() -> Iterator[Diagnosis]:
    with suppress(RelayError):  # settings that cannot be read have been reported
        for name in agents.available()[len(agents.NAMES) :]:
            yield from _agent(agents.get(name))


def _terminal() -> Iterator[Diagnosis]:
    terminal = terminals.current()
    if not (shutil.which(terminal.name) or terminals.is_present()):
        yield Diagnosis("terminal", "warning", "tmux is not installed: --detach, teams and programs need it or Herdr")
    else:
        yield Diagnosis("terminal", "ok", terminal.version())


def _token() -> Iterator[Diagnosis]:
    host = forges.USUAL_HOST
    if repo := repository.find(Path.cwd()):
        if not (found := forge_remotes.of_base(repo.root)):
            yield Diagnosis("token", "ok", "not needed: this repository has no remote on a known forge")
            return
        host = found.host
    elif not forges.at(host).serves(host):  # outside a repository, the usual host is the one to try
        return
    try:
        yield Diagnosis("token", "ok", f"signed in to {host} as {forges.at(host).current_user(host)}")
    except RelayError as error:
        yield Diagnosis("token", "warning", error.message, error.fix)


def _records(report: Progress) -> Iterator[Diagnosis]:
    sound = 0
    for status in catalog.STATUSES:
        for slug in catalog.slugs(status):
            try:
                trouble = _trouble(moves.follow(catalog.load(catalog.status_dir(status) / slug)), report)
            except Damaged as error:
                mend = partial(rebuild.records_of, catalog.status_dir(status) / slug, report)
                is_own = error.fix == REPAIR
                trouble = Diagnosis(slug, "error", error.message, error.fix, mend if is_own else None)
            except (RelayError, OSError) as error:
                trouble = Diagnosis(slug, "error", str(error))
            sound += trouble is None
            if trouble:
                yield trouble
    yield Diagnosis("records", "ok", f"{counted(sound, 'project')} in order")


def _trouble(project: Project, report: Progress) -> Diagnosis | None:
    slug, status = project.slug, project.manifest.status
    project.state()
    if not project.repo.is_dir() and (here := repository.find(Path.cwd())) and moves.belongs_to(project, here):
        follow = partial(moves.follow_repository, project, here)
        return Diagnosis(slug, "error", f"its repository has moved to {here.root}", REPAIR, follow)
    if project.is_archived or registry.is_live(slug):
        return None
    if status in ("archiving", "archived"):
        finish = partial(archive.archive, project, report)
        return Diagnosis(slug, "warning", "archiving was cut short", f"relay archive {slug}", finish)
    if not project.repo.is_dir():
        return Diagnosis(
            slug,
            "error",
            f"its repository is no longer at {project.repo}",
            f"{REPAIR} in its new place, or: relay archive {slug} --force",
        )
    if rebases.in_progress(project.worktree):
        detail = f"{project.worktree} is in the middle of a rebase"
        return Diagnosis(slug, "warning", detail, f"relay status {slug}")
    if (lock := project.repo / ".git" / "packed-refs.lock").exists():
        return Diagnosis(
            slug, "warning", f"{lock} stops git from deleting branches", f"if no git is running: rm {lock}"
        )
    settings.of(project)
    if project.manifest.adopted:  # a worktree would keep the user from checking their branch out
        return None
    if status == "creating" or not worktrees.is_whole(project.worktree):
        remake = partial(workspace.ensure, project, report, nobody_to_ask)
        return Diagnosis(slug, "warning", "its worktree is missing or half made", f"relay resume {slug}", remake)
    return None
