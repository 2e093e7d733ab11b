"""`relay ask` and `relay answer`."""

import os
from typing import Annotated

import typer

from relay_cli.actions import answering, handlers
from relay_cli.cli import flow, options
from relay_cli.cli.options import AnswerOption, ProjectOption
from relay_cli.cli.output import JsonOption, emit_json, notice, say
from relay_cli.cli.start import launch
from relay_cli.config.models import fields_of
from relay_cli.errors import RelayError, UsageError
from relay_cli.overview import questions as open_questions
from relay_cli.programs import records as programs
from relay_cli.projects import catalog, questions
from relay_cli.projects.records import Project
from relay_cli.runs import log
from relay_cli.text import one_line
from relay_cli.views.model import QuestionFields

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
        emit_json(fields_of(QuestionFields, asked))
    elif found.manifest.questions_to:
        say(f"Sent to {found.manifest.questions_to} as question {asked.id}. End your turn: the answer will wake you.")
    elif os.environ.get("RELAY_PHASE"):
        say(f"Recorded as question {asked.id}. End your turn: Relay takes it to the person.")
    else:
        say(f"Recorded as question {asked.id}. When the person answers: {questions.command(found, asked)}")


@app.command()
def answer(
    slug: options.WorkArgument,
    text: Annotated[str | None, typer.Argument(help="The answer; - reads it from stdin.", show_default=False)] = None,
    approve: Annotated[bool, typer.Option("--approve", help="Give the go-ahead.")] = False,
    name: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Which question; by default a project's oldest.")
    ] = None,
    pairs: AnswerOption = None,
    no_launch: Annotated[bool, typer.Option("--no-launch", help="Do not carry on a headless project.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Answer a question, decide, or give the go-ahead. Headless work then carries on.

    Example: relay answer add-retry "Only idempotent requests"
    """
    if text is None and not (approve or pairs):
        raise UsageError("give an answer, or --approve", f'relay answer {slug} "TEXT"')
    words = None if text is None else options.text_or_stdin(text, TEXT_LIMIT)
    if options.is_run(slug):
        return _answer_flow(slug, name, words, pairs or [], approve, as_json)
    if pairs:
        raise UsageError("--answer is for a flow's run", f'relay answer {slug} "TEXT"')
    words = "Approved." if words is None else words
    if program := options.program_named(slug):
        news = answering.answer_program(programs.find(program), name, words, approve or None)
        handlers.revive_watcher(notice)
        return emit_json({"program": program, "changes": news}) if as_json else say("\n".join(news))
    if name is not None and not name.isdecimal():
        raise UsageError(f"--id: a project's questions have numbers, and {name} is none", f"relay status {slug}")
    number = None if name is None else int(name)
    return _answer_project(catalog.find_active(slug), number, words, approve or None, no_launch, as_json)


def _answer_flow(
    run_id: str, name: str | None, words: str | None, pairs: list[str], approve: bool, as_json: bool
) -> None:
    if (run := log.find(run_id)) is None:
        raise RelayError(f"there is no run {run_id}", "relay flow runs")
    left = open_questions.left_by_run(run) if run.status in ("failed", "declined") else open_questions.of_run(run)
    if run.status == "failed" and not left:
        raise RelayError(f"{run.run_id} has stopped: {run.error}", f"relay resume {run.run_id}")
    asked = answering.choose(left, run.run_id, name, approve=False)
    flow.resume(run.run_id, answering.flow_answers(asked, words, pairs, approve), as_json)


def _answer_project(
    project: Project, number: int | None, words: str, approve: bool | None, no_launch: bool, as_json: bool
) -> None:
    answered, then = answering.answer(project, words, number, approve)
    notice(f"Answered question {answered.id}: {one_line(answered.text, 100)}")
    if answered.is_relayed:
        notice("It is recorded as relayed by an agent.")
    if answered.is_sent_back:
        notice(f"That is not a go-ahead, so it goes back to {answered.phase} as feedback, and will pause again.")
    if then == "answer":
        for still in project.state().open_questions[:1]:
            notice(f"Question {still.id} is still open: {still.text}\n  {questions.command(project, still)}")
    elif then == "launch" and not no_launch:
        return launch(project, headless=True, as_json=as_json)
    elif then == "continue":
        notice("Go on with: relay phase next")
    elif then != "woken":
        notice(f"Go on with: relay resume {project.slug}")
    return emit_json(fields_of(QuestionFields, answered)) if as_json else None
