"""`relay flow`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from relay_cli.cli import runs as run_log
from relay_cli.cli.options import AnswerOption, WaitOption
from relay_cli.cli.output import JsonOption, emit_json, notice, say
from relay_cli.config.models import fields_of
from relay_cli.errors import UsageError
from relay_cli.flows import FlowResult, loading, resume_flow, run_flow, scaffold
from relay_cli.flows.runs import JOBS
from relay_cli.runs import limits
from relay_cli.runs.outlines import OutlineView

app = typer.Typer(help="Your own durable pipelines.\n\nExample: relay flow run notes/flow.py --input topic=retries")

FileArgument = Annotated[Path, typer.Argument(help="The flow's Python file.")]


@app.command()
def new(name: Annotated[Path, typer.Argument(help="A folder to make, or a .py file.")] = Path("my-flow")) -> None:
    """Write a small flow that works, to start from."""
    file = scaffold.write(name)
    say(f"Wrote {file}. Run it with: relay flow run {file}")


@app.command()
def check(
    file: FileArgument,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Draw it as Mermaid.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Validate a flow, and draw its graph."""
    flow = loading.load(file)
    outline = flow.outline()
    if as_json:
        return emit_json({"name": flow.name, "version": flow.version, **fields_of(OutlineView, outline)})
    return say(outline.mermaid() if mermaid else f"{flow.name} {flow.version} is valid.\n\n{outline.text()}")


@app.command()
def run(
    file: FileArgument,
    given: Annotated[
        list[str] | None, typer.Option("--input", "-i", metavar="K=V", help="A field of its input.")
    ] = None,
    answers: AnswerOption = None,
    jobs: Annotated[int, typer.Option(min=1, help="How many branches run at once.")] = JOBS,
    wait: WaitOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a flow from this folder. Stop it anywhere, and go on with relay resume."""
    limits.set_wait(wait)
    _show(run_flow(file, _pairs(given), answers=_pairs(answers), jobs=jobs, report=notice), as_json)


@app.command()
def runs(as_json: JsonOption = False) -> None:
    """List the runs of flows."""
    run_log.show_roots("flow", as_json)


def resume(run_id: str, answers: Sequence[str] | None, as_json: bool, rerun_from: str | None = None) -> None:
    _show(resume_flow(run_id, answers=_pairs(answers), report=notice, rerun_from=rerun_from), as_json)


def _pairs(words: Sequence[str] | None) -> dict[str, str]:
    if odd := next((word for word in words or () if "=" not in word[1:]), None):
        raise UsageError(f"{odd!r} is not of the form K=V")
    return {key: value for key, _, value in (word.partition("=") for word in words or ())}


def _show(result: FlowResult, as_json: bool) -> None:
    if as_json:
        emit_json(asdict(result) | {"dir": str(result.dir)})
    else:
        say(f"{result.message or 'Done.'}\nIts files are in {result.dir}")
    raise typer.Exit(result.exit_code)
