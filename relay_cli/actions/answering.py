"""Answer a project's question, and get the project moving again."""

import os
from typing import Literal

from relay_cli import agents
from relay_cli.errors import RelayError
from relay_cli.mail import mailbox
from relay_cli.projects import questions, watches
from relay_cli.projects.records import Project, Question
from relay_cli.sessions import registry
from relay_cli.workflow import budgets, proving

Next = Literal[
    "answer",  # another question is open
    "launch",  # it ran headless, and can be launched that way again
    "continue",  # the answer came from its own agent, which can just go on
    "woken",  # its agent has been told
    "resume",  # no agent is running
]


def answer(project: Project, text: str, number: int | None, approve: bool) -> tuple[Question, Next]:
    """Record the answer and wake the project's agent. Returns the question, and what has to happen next."""
    if (asked := questions.chosen(project.state(), number, approve)) and asked.kind == "budget":
        budgets.apply_answer(project, text)
    if asked and asked.kind == "network" and text.strip():
        if os.environ.get("RELAY_SESSION") or agents.in_agent_shell():
            raise RelayError("only a person can answer that, from a terminal of their own")
        proving.answer_about_network(project, "yes" if approve else text)
    answered = questions.answer(project, text, number, approve)
    if answered.kind == "wakes" and (watch := watches.read(project.slug)) and watch.active:
        watches.start(watch)
    return answered, _carry_on(project)


def _carry_on(project: Project) -> Next:
    caller = os.environ.get("RELAY_SESSION")
    if project.state().open_questions:
        return "answer"
    if caller == project.slug:
        return "continue"
    if registry.is_live(project.slug):
        mailbox.post(project.slug, mailbox.RELAY, "Your question has been answered. Go on with: relay phase next")
        return "woken"
    session = registry.read(project.slug)
    return "launch" if session and session.headless and not caller else "resume"
