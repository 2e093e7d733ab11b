"""Try a repository's checks on its trunk, and write a first `.relay.toml` that says what was found."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from relay_cli.checkouts import layout, preparation
from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.consent import Confirm
from relay_cli.checkouts.preparation import Unready
from relay_cli.checkouts.scratch import Blueprint
from relay_cli.checks import planning
from relay_cli.checks.planning import Planned
from relay_cli.checks.running import CheckRunner
from relay_cli.checks.scratch_runs import Pool
from relay_cli.checks.verdicts import CheckVerdict
from relay_cli.config.repo import FILE
from relay_cli.ecosystems.offers import NotRun
from relay_cli.ecosystems.protocol import Package
from relay_cli.git import repository
from relay_cli.projects import create, settings
from relay_cli.projects.settings import Settings
from relay_cli.store import caller, files
from relay_cli.text import Progress

_TEMPLATE = """\
# Relay's settings for this repository. Relay reads them from the default branch, so commit this file.
# Every key is optional. Remove the # before one to use it.

# Relay detects these checks, and runs them in the worktree's own environment.
# A list here replaces them. Its commands get the environment that Relay was started in.
{checks}
# One check, in full:
#   {{ run = "make e2e", timeout = 3600, retries = 1, paths = ["web/"], junit = "reports/*.xml" }}

# Wait for your go-ahead after these phases.
# pause_after = ["plan"]

[worktree]
# Relay prepares each new worktree with these commands. A list here replaces them, and [] turns that off.
{setup}

# Files that git ignores, to copy from your main checkout.
# copy = [".env"]

# Where worktrees go.
# dir = "../worktrees"

[agents]
# Have Relay run a phase on another agent.
# review = "codex"
"""


@dataclass(frozen=True)
class Detected:
    settings: Settings
    packages: list[Package]
    setup: list[str]
    checks: list[Planned]
    not_run: list[NotRun]

    @property
    def file(self) -> Path:
        return self.settings.main / FILE

    @property
    def has_file(self) -> bool:
        return self.file.exists() or repository.file_at(self.settings.repo, self.settings.trunk, FILE) is not None


def detect(folder: Path) -> Detected:
    found = settings.of_repository(folder)
    trunk, config = layout.of_tree(found.repo, found.trunk), found.config
    checks = [Planned(check, found.source) for check in config.checks or ()]
    setup = preparation.commands_of(Checkout(found.repo, found.main, found.main), trunk, config.worktree)
    if config.checks is None:
        checks = planning.with_kept(found.repo, planning.detected(trunk))
    return Detected(found, trunk.packages, setup, checks, planning.not_run(found.repo, found.trunk, checks))


def try_on_trunk(detected: Detected, report: Progress, confirm: Confirm) -> tuple[Unready | None, list[CheckVerdict]]:
    """Prepare a scratch checkout of the trunk, and run each check there."""
    found = detected.settings
    port = {"RELAY_PORT": str(create.free_port("init", ()))}
    like = Checkout(found.repo, found.main, found.main, port, is_watched_by_agent=not caller.is_person())
    with tempfile.TemporaryDirectory(prefix="relay-init-") as logs:
        log, results = Path(logs, "log"), []
        with Pool(Blueprint(like, found.trunk, found.config.worktree, found.trunk, log, report, confirm)) as pool:
            unready = pool.open()
            runner = CheckRunner(found.repo, pool, found.trunk, found.trunk, (), report, is_ready=not unready)
            for entry in detected.checks:
                report(f"$ {entry.run}")
                results.append(runner.run(entry, log).verdict)
    return unready, results


def write(detected: Detected) -> None:
    checks = _commented("checks", [entry.run for entry in detected.checks if _stands_alone(entry)])
    files.write_text(detected.file, _TEMPLATE.format(checks=checks, setup=_commented("setup", detected.setup)))


def _stands_alone(entry: Planned) -> bool:
    """Whether its command would do the same as a line of the settings."""
    return not (entry.migrations or (entry.linter and (entry.linter.files or ".venv" in entry.linter.programs)))


def _commented(key: str, commands: list[str]) -> str:
    entries = [f"#   {json.dumps(command, ensure_ascii=False)}," for command in commands]  # JSON's strings are TOML's
    return "\n".join([f"# {key} = [", *entries, "# ]"]) if entries else f"# {key} = []"
