"""`relay runs`."""

from typing import Annotated

import typer

from relay_cli.cli.cost import slug_of
from relay_cli.cli.options import complete_slug
from relay_cli.cli.output import JsonOption, emit_json, local_time, notice, say, table
from relay_cli.errors import RelayError
from relay_cli.projects import costs
from relay_cli.runs import log, trees
from relay_cli.runs.trees import Forest, RunView, TreeRow
from relay_cli.text import counted, one_line

app = typer.Typer()


@app.command()
def runs(
    key: Annotated[
        str | None,
        typer.Argument(
            metavar="ID", help="A run or a workflow, to draw its tree; or a project.", autocompletion=complete_slug
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List SDK workflows, flows and headless projects, or draw one tree with its time and tokens.

    Example: relay runs --json
    """
    if key is None:
        return show_roots(None, as_json)
    forest = _forest()
    tree = forest.tree(key) or ((found := log.find(key)) and forest.tree(found.run_id))
    tree = tree or _of_project(forest, key)
    whole = trees.workflow(tree)
    if as_json:
        return emit_json(whole)
    rows = ([f"{'  ' * (run['depth'] - 1)}{'└ ' * bool(run['depth'])}{_name(run)}", *_facts(run)] for run in tree)
    table(("RUN", "KIND", "STATUS", "TIME", "TOKENS IN", "OUT"), rows)
    tops = [run for run in tree if not run["depth"]]
    for run in tree:
        if run["error"] and (run["log"] or not run["depth"]):
            say(f"\n{_name(run)} {run['status']}: {one_line(run['error'].splitlines()[0], 300)}")
        if run["log"]:
            say(f"  log: {run['log']}")
    if unknown := sum(run["unknown_usage_count"] for run in tops):
        notice(f"{counted(unknown, 'run')} reported no usage, which the totals leave out.")
    return say(
        f"\n{counted(len(tree), 'run')}, {trees.tokens(tops, 'input')} tokens in, {trees.tokens(tops, 'output')} out"
    )


def _of_project(forest: Forest, name: str) -> list[TreeRow]:
    """Return the trees of a project's runs, and of its layers' or items', oldest first."""
    try:
        slugs = costs.family(slug_of(name), costs.all_projects())
    except RelayError as error:
        raise RelayError(f"no run or workflow has the id {name}, and {error.message}", "relay runs") from None
    own = {run.run_id: run for run in forest.every() if forest.project_of(run) in slugs}
    return [row for key in sorted(own) if own[key].parent_run_id not in own for row in forest.below(own[key])]


def show_roots(kind: str | None, as_json: bool) -> None:
    forest = _forest()
    roots = [forest.view(run) for run in forest.roots() if kind in (None, run.kind)]
    if as_json:
        return emit_json(roots)
    rows = [[run["run_id"], local_time(run["started"]), _name(run), *_facts(run)] for run in roots]
    if not rows:
        return say("There are no runs.")
    return table(("ID", "STARTED", "NAME", "KIND", "STATUS", "TIME", "TOKENS IN", "OUT"), rows)


def _forest() -> Forest:
    forest, damaged = trees.load()
    for problem in damaged:
        notice(f"warning: {problem}")
    return forest


def _name(run: RunView) -> str:
    """Name a run, and its project where no run above it does."""
    if run["is_relayed"]:
        return f"{run['name']} (relayed by an agent)"
    is_alone = run["project"] and run["kind"] == "agent" and not run.get("depth")
    return f"{run['name']} ({run['project']})" if is_alone else str(run["name"])


def _facts(run: RunView) -> list[str]:
    tokens = trees.tokens([run], "input"), trees.tokens([run], "output")
    return [run["agent"] or run["kind"], run["status"], f"{run['seconds']:.1f} s", *tokens]
