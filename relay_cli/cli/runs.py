"""`relay runs`."""

from typing import Annotated

import typer

from relay_cli.cli.output import JsonOption, emit_json, local_time, notice, say, table
from relay_cli.errors import RelayError
from relay_cli.runs import log, trees
from relay_cli.runs.trees import Forest, View

app = typer.Typer()


@app.command()
def runs(
    key: Annotated[str | None, typer.Argument(metavar="ID", help="A run or a workflow, to draw its tree.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List SDK workflows, flows and headless projects, or draw one tree with its time and tokens.

    Example: relay runs --json
    """
    if key is None:
        return show_roots(None, as_json)
    forest = _forest()
    tree = forest.tree(key) or ((run := log.find(key)) and forest.tree(run.run_id))
    if not tree:
        raise RelayError(f"no run or workflow has the id {key}", "relay runs")
    whole = trees.workflow(tree)
    if as_json:
        return emit_json(whole)
    rows = ([f"{'  ' * (run['depth'] - 1)}{'└ ' * bool(run['depth'])}{run['name']}", *_facts(run)] for run in tree)
    table(("RUN", "KIND", "STATUS", "TIME", "TOKENS IN", "OUT"), rows)
    return say("\n{runCount:,} runs, {inputTokens:,} tokens in, {outputTokens:,} out".format(**whole["cost"]))


def show_roots(kind: str | None, as_json: bool) -> None:
    forest = _forest()
    roots = [forest.view(run) for run in forest.roots() if kind in (None, run.kind)]
    if as_json:
        return emit_json(roots)
    rows = [[run["run_id"], local_time(run["started"]), run["name"], *_facts(run)] for run in roots]
    return (
        table(("ID", "STARTED", "NAME", "KIND", "STATUS", "TIME", "TOKENS IN", "OUT"), rows)
        if rows
        else say("There are no runs.")
    )


def _forest() -> Forest:
    found, damaged = log.load_all()
    for problem in damaged:
        notice(f"warning: {problem.message}")
    return Forest(found)


def _facts(run: View) -> list[str]:
    tokens = (f"{run['total_input_tokens']:,}", f"{run['total_output_tokens']:,}")
    return [run["agent"] or run["kind"], run["status"], f"{run['seconds']:.1f} s", *tokens]
