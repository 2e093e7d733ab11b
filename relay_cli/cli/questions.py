"""`relay ask` and `relay answer`."""

import os
from typing import Annotated

import typer

from relay_cli.actions import answering
from relay_cli.cli import options
from relay_cli.cli.options import ProjectOption, SlugArgument
from relay_cli.cli.output import JsonOption, emit_json, notice, say
from relay_cli.errors import UsageError
from relay_cli.projects import catalog, questions
from relay_cli.text import one_line

app = typer.Typer()

TEXT_LIMIT = 64 << 10


@app.command()
def ask(
    question: Annotated[str, typer.Argument(help="What you need decided; - reads it from stdin.")],
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record a question for the person. The project waits until it is answered.

    Example: relay ask "Should a POST be retried too? I would say no."
    """
    found = catalog.find_active(project)
    asked = questions.ask(found, options.text_or_stdin(question, TEXT_LIMIT))
    if as_json:
        emit_json(asked.model_dump())
    elif found.manifest.asks:
        say(f"Sent to {found.manifest.asks} as question {asked.id}. End your turn: the answer will wake you.")
    elif os.environ.get("RELAY_PHASE"):
        say(f"Recorded as question {asked.id}. End your turn: Relay takes it to the person.")
    else:
        say(f"Recorded as question {asked.id}. When the person answers: {questions.command(found, asked)}")


@app.command()
def answer(
    slug: SlugArgument,
    text: Annotated[str | None, typer.Argument(help="The answer; - reads it from stdin.", show_default=False)] = None,
    approve: Annotated[bool, typer.Option("--approve", help="Give a paused project the go-ahead.")] = False,
    number: Annotated[int | None, typer.Option("--id", help="Which question; by default the oldest.")] = None,
    no_launch: Annotated[bool, typer.Option("--no-launch", help="Do not carry on a headless project.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Answer a project's question, or give it the go-ahead. A headless project then carries on.

    Example: relay answer add-retry "Only idempotent requests"
    """
    if text is None and not approve:
        raise UsageError("give an answer, or --approve", f'relay answer {slug} "TEXT"')
    project = catalog.find_active(slug)
    words = "Approved." if text is None else options.text_or_stdin(text, TEXT_LIMIT)
    answered, then = answering.answer(project, words, number, approve or None)
    notice(f"Answered question {answered.id}: {one_line(answered.text, 100)}")
    if answered.is_relayed:
        notice("It is recorded as relayed by an agent.")
    if answered.is_sent_back:
        notice(f"That is not a go-ahead, so it goes back to {answered.phase} as feedback, and will pause again.")
    if then == "answer":
        for still in project.state().open_questions[:1]:
            notice(f"Question {still.id} is still open: {still.text}\n  {questions.command(project, still)}")
    elif then == "launch" and not no_launch:
        from relay_cli.cli.start import launch

        return launch(project, headless=True, as_json=as_json)
    elif then == "continue":
        notice("Go on with: relay phase next")
    elif then != "woken":
        notice(f"Go on with: relay resume {project.slug}")
    return emit_json(answered.model_dump()) if as_json else None
