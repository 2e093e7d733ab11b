"""`relay tell`."""

from typing import Annotated

import typer

from relay_cli import terminals
from relay_cli.actions import answering
from relay_cli.cli import options, start
from relay_cli.cli.options import DetachOption, HeadlessOption, SlugArgument
from relay_cli.cli.output import JsonOption, emit_json, notice
from relay_cli.projects import catalog, questions
from relay_cli.store import caller
from relay_cli.views import summary
from relay_cli.workflow import amendments

app = typer.Typer()


@app.command()
def tell(
    slug: SlugArgument,
    text: Annotated[str, typer.Argument(help="What should change; - reads it from stdin.")],
    headless: HeadlessOption = False,
    detach: DetachOption = False,
    no_launch: Annotated[bool, typer.Option("--no-launch", help="Only record it.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Change a project's requirements, and have its agent carry on with them.

    Example: relay tell add-retry "Also accept a list of URLs"
    """
    options.check_way(False, no_launch=no_launch, headless=headless, detach=detach)
    project = catalog.find_active(slug)
    amendment, step = answering.tell(project, options.text_or_stdin(text, amendments.LIMIT))
    notice(f"Recorded as {amendment.id}. {project.slug} is at {project.state().phase or 'its end'}.")
    if step == "answer":
        question = project.state().open_questions[0]
        notice(f"It still waits for you: {question.text}\n  {questions.command(project, question)}")
    elif step == "continue":
        notice("Go on with: relay phase next")
    elif step == "woken":
        notice("Its agent will hear of it.")
    elif no_launch or caller.session():
        notice(f"Go on with: relay resume {project.slug}")
    elif not detach and (headless or step == "launch" or not terminals.is_present()):
        return start.launch(project, headless=True, as_json=as_json)
    else:
        return start.start_in_tab(project, None, False, as_json)
    return emit_json(summary.view(project)) if as_json else None
