"""`relay prove`."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from relay_cli.actions import branch_proof
from relay_cli.cli import guesses, options, proof_output
from relay_cli.cli.options import ProjectOption, YesOption
from relay_cli.cli.output import JsonOption, emit_json, say
from relay_cli.errors import UsageError
from relay_cli.evidence import proving
from relay_cli.git import repository
from relay_cli.projects import catalog
from relay_cli.proof import explanations, view
from relay_cli.store import caller

app = typer.Typer()


@app.command()
def prove(
    reason: Annotated[
        list[str] | None, typer.Argument(metavar="[REASON]", help="For --explain.", show_default=False)
    ] = None,
    explain: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Settle a doubt with a reason. Repeat it, or use commas.")
    ] = None,
    base: Annotated[str | None, typer.Option(metavar="REF", help="Outside a project: what to compare with.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, as for a CI job's summary.")] = False,
    network: Annotated[
        bool | None,
        typer.Option(
            "--allow-network/--refuse-network",
            help="From now on, whether old and broken code in this repository may reach servers.",
            show_default=False,
        ),
    ] = None,
    yes: YesOption = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find out by experiment whether the tests prove this branch's change. Exits 1 while a doubt is open.

    Example: relay prove --explain unproved-3f2a91 "A refactor: behaviour is unchanged"
    """
    words = list(reason or ())
    ids = [name for given in explain or () for name in re.split(r"[,\s]+", given.lower()) if name]
    while ids and words and re.fullmatch(r"[a-z]+-[0-9a-f]{6},?", words[0]):
        ids.append(words.pop(0).rstrip(","))
    if words and not ids:
        raise UsageError(f"a reason goes with --explain ID. {guesses.if_a_task()}", "relay prove --help")
    if markdown and as_json:
        raise UsageError("choose one of --markdown and --json")
    if yes:
        caller.require_person("allow set-up commands")
    by_person, text = caller.is_person(), " ".join(words)
    if network:
        caller.require_person("allow the network")
    if network is not None:
        repo = repository.locate(Path.cwd()).root if project is None else catalog.find_active(project).repo
        explanations.allow_network(repo, network)
    with proof_output.progress() as report:
        if project is not None or (base is None and catalog.here()):
            if base is not None:
                raise UsageError("a project is proved against its own base, so --base does not go with --project")
            found = catalog.find_active(project)
            verdict = proving.explain(found, ids, text, by_person, report) if ids else proving.by_hand(found, report)
            title = f"{found.slug} against {found.manifest.base_branch}"
        else:
            run = partial(branch_proof.prove, Path.cwd(), base, report, options.confirm_setup(yes))
            if ids:
                branch_proof.explain(run(retries=False), ids, text, by_person)
            proved = run(retries=not ids)
            verdict, title = proved.verdict, f"{proved.branch} against {proved.base}"
    if os.environ.get("GITHUB_ACTIONS") == "true":
        proof_output.annotate(verdict)
    if as_json:
        emit_json(view.of(verdict))
    elif markdown:
        say("\n\n".join(verdict.summary(None)))
    elif ids:
        still_open = f" Still open: {' '.join(doubt.id for doubt in verdict.open)}" if verdict.open else ""
        say(f"Explained. Verdict: {verdict.headline}.{still_open}")
    else:
        proof_output.show(verdict, title)
    raise typer.Exit(0 if verdict.holds or ids else 1)
