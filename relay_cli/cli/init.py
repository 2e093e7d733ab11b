"""`relay init`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from relay_cli.checks.verdicts import CheckVerdict, describe_counts
from relay_cli.cli import options
from relay_cli.cli.options import YesOption
from relay_cli.cli.output import JsonOption, emit_json, has_terminal, notice, say
from relay_cli.doctor import first_settings
from relay_cli.ecosystems import offers
from relay_cli.store import caller
from relay_cli.text import listed

app = typer.Typer()


@app.command()
def init(
    force: Annotated[bool, typer.Option("--force", help="Replace an existing .relay.toml.")] = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show which checks Relay detects, try them on the default branch, and write a commented .relay.toml. Optional.

    Example: relay init --yes
    """
    if force or yes:
        caller.require_person("replace settings or allow set-up commands")
    detected = first_settings.detect(Path.cwd())
    for package in detected.packages:
        notice(f"Found a {package.ecosystem} package in {package.folder or '.'}/, managed by {package.manager}")
    unready, verdicts = first_settings.try_on_trunk(detected, notice, options.confirm_setup(yes))
    results = list(zip((entry.run for entry in detected.checks), verdicts, strict=True))
    if not as_json:
        say()
        if unready and unready.needs_consent:
            say(f"Skipped {unready.reason}. To allow them: relay init --yes")
        elif unready:
            say(f"Set-up stopped: {unready.reason}")
        say("\n".join(_describe(*result) for result in results) or "No check was detected.")
        if detected.not_run:
            say("\n  ".join(["\nCI also runs these, and Relay does not:", *offers.described(detected.not_run)]))
    question = f"Replace the settings in {detected.file}?"
    writes = force or not detected.has_file or (has_terminal() and typer.confirm(question, err=True))
    if writes:
        first_settings.write(detected)
    passed = all(verdict.status in ("passed", "not checked") for verdict in verdicts)
    if as_json:
        checks = [
            {"run": run, "status": v.status, "outcome": v.outcome, "seconds": v.ran.seconds, "counts": v.counts}
            for run, v in results
        ]
        found: dict[str, object] = {
            "packages": [asdict(package) for package in detected.packages],
            "setup": detected.setup,
        }
        found["not_run"] = [each._asdict() for each in detected.not_run]
        emit_json({"passed": passed, "checks": checks, "file": str(detected.file), "written": writes, **found})
    else:
        say(f"Wrote {detected.file}" if writes else f"Kept your settings; --force replaces {detected.file}")
    raise typer.Exit(0 if passed else 1)


def _describe(run: str, verdict: CheckVerdict) -> str:
    line = f"{run}: {verdict.outcome}{describe_counts(verdict.counts)} ({verdict.ran.seconds:.1f} s)"
    detail = verdict.obstacle.remedy if verdict.obstacle and not verdict.ruling else listed(verdict.failing)
    return f"{line}\n  {detail}" if detail else line
