"""Answer a question of a project, a program or a flow, or tell a project of a change, and get the work moving again."""

import os
from collections.abc import Sequence
from typing import Literal

from relay_cli.errors import RelayError
from relay_cli.evidence import proving
from relay_cli.mail import mailbox
from relay_cli.overview import questions as open_questions
from relay_cli.overview.questions import OpenQuestion
from relay_cli.programs import planning, views
from relay_cli.programs.records import Program
from relay_cli.projects import approvals, budgets, questions, watches
from relay_cli.projects.records import Amendment, Project, Question
from relay_cli.sessions import registry
from relay_cli.store import caller
from relay_cli.text import listed, quoted
from relay_cli.workflow import amendments

Next = Literal[
    "answer",  # another question is open
    "launch",  # it ran headless, and can be launched that way again
    "continue",  # the answer came from its own agent, which can just go on
    "woken",  # its agent has been told
    "resume",  # no agent is running
]
_FOR_PEOPLE = {
    "approval": "give an approval",
    "budget": "raise a budget",
    "network": "answer that",
    "wakes": "allow more wakes",
}


def answer(
    project: Project, text: str, number: int | None, approve: bool | None, seen: approvals.Snapshot | None = None
) -> tuple[Question, Next]:
    """Record the answer and wake the project's agent. Returns the question, and what has to happen next.

    `approve` says whether it is a go-ahead. With None, the words decide. `seen` is what the person has in front of
    them, if the caller knows that.
    """
    _refuse_headless_agent()
    if not text.strip():
        raise RelayError("the answer is empty", f'relay answer {project.slug} "TEXT"')
    asked = questions.chosen(project, project.state(), number, bool(approve))
    if asked.kind in _FOR_PEOPLE and (asked.kind, caller.session()) != ("wakes", project.slug):
        caller.require_person(_FOR_PEOPLE[asked.kind])
    if not seen and asked.kind in questions.GO_AHEAD and questions.is_go_ahead(text, approve):
        seen = approvals.snapshot(project)
        _refuse_if_rewritten(project, asked, seen)
    if asked.kind == "budget":
        budgets.apply_answer(project, text)
    if asked.kind == "network":
        proving.answer_about_network(project, "yes" if approve else text)
    answered = questions.answer(project, text, asked.id, approve, seen)
    if answered.kind == "wakes" and (watch := watches.read(project.slug)) and watch.active:
        watches.start(watch)
    return answered, _carry_on(project)


def tell(project: Project, text: str) -> tuple[Amendment, Next]:
    """Record the change and wake the project's agent. Returns the change, and what has to happen next."""
    amendment, session = amendments.add(project, text, not caller.is_person()), registry.read(project.slug)
    if caller.session() == project.slug:
        return amendment, "continue"
    if registry.is_live(project.slug):
        if not (session and session.headless):  # a headless run finds it at its next gate
            told = quoted(amendment.text[:4000])
            mark = questions.RELAYED * amendment.is_relayed
            words = f"The person has changed the requirements{mark}:\n{told}\nGo on with: relay phase next"
            mailbox.post(project.slug, mailbox.RELAY, words, f"tell-{amendment.id}")
        return amendment, "woken"
    if project.state().open_questions:
        return amendment, "answer"
    return amendment, "launch" if session and session.headless else "resume"


def choose(asked: Sequence[OpenQuestion], subject: str, name: str | None, approve: bool) -> OpenQuestion:
    """Return the question that an answer is for. Those of a program or a flow have no order, so none is the default."""
    found = [each for each in asked if name is None or each["id"].lower() == name.lower()]
    found = [each for each in found if each["is_go_ahead"] or not approve]
    if not found:
        raise questions.none_open(subject, name, approve, "relay status")
    if len(found) > 1:
        raise RelayError(f"say which with --id: {listed([each['id'] for each in found])}", found[0]["command"])
    return found[0]


def answer_program(program: Program, name: str | None, text: str, approve: bool | None) -> list[str]:
    """Resolve a decision, or approve or send back the plan or a contract. Returns what came of it."""
    asked = choose(open_questions.of_program(views.view(program)), program.slug, name, bool(approve))
    if not asked["is_go_ahead"]:
        return [f"Resolved {planning.resolve_decision(program, asked['id'], text).id}."]
    is_approved = questions.is_go_ahead(text, approve)
    if asked["id"] != open_questions.PLAN:
        if not (is_approved or name):  # a rejection is final, and the words may have been meant for another question
            reject = f'relay answer {program.slug} --id {asked["id"]} "REASON"'
            raise RelayError(f"only {asked['id']} waits. To reject it, name it", reject)
        if not is_approved:
            mailbox.check_body(text, "the reason")
        contract, news = planning.judge(program, asked["id"], is_approved, None if is_approved else text)
        return [f"{contract.ref} is {contract.status}.", *news]
    if is_approved:
        return [f"{program.slug} is {planning.move(program, 'approve').status}."]
    planning.authority(program)
    mailbox.check_body(text, "the answer")
    mailbox.post(program.slug, mailbox.PERSON, f"I do not approve the plan yet:\n{text}")
    return ["Sent back to the lead."]


def flow_answers(asked: OpenQuestion, text: str | None, pairs: Sequence[str], approve: bool) -> list[str]:
    """Return the `K=V` answers with which a flow's run goes on. Words alone answer a form with one field."""
    _refuse_headless_agent()
    step, fields = asked["id"], asked["fields"]
    if approve and [field["kind"] for field in fields] != ["confirm"]:
        raise RelayError(f"step {step} asks for more than a yes", asked["command"])
    if text is not None and len(fields) > 1:
        raise RelayError(f"step {step} asks several things, so answer each by name", asked["command"])
    if approve or text is not None:
        pairs = [f"{fields[0]['id']}={'yes' if approve else text}", *pairs]
    return [f"{step}.{pair.removeprefix(f'{step}.')}" for pair in pairs]


def _refuse_headless_agent() -> None:
    if os.environ.get("RELAY_PHASE"):  # nobody talks to it, so it has nothing to relay
        caller.require_person("answer a question")


def _refuse_if_rewritten(project: Project, asked: Question, present: approvals.Snapshot) -> None:
    """Refuse a go-ahead once if an agent may have changed what it is for. At a pause, a person may edit it too."""
    has_agent = asked.is_from_session or registry.is_live(project.slug) or not caller.is_person()
    if asked.shown is None or not (has_agent or asked.kind == "approval"):
        return
    if changed := approvals.differences(asked.shown, present):
        questions.mark_seen(project, asked.id, present)
        way_on = "Look again" if caller.is_person() else "Show the person, and ask again"
        problem = f"{listed(changed)} changed after the question was asked, so nothing was approved. {way_on}"
        raise RelayError(problem, questions.command(project, asked))


def _carry_on(project: Project) -> Next:
    if project.state().open_questions:
        return "answer"
    if caller.session() == project.slug:
        return "continue"
    if registry.is_live(project.slug):
        mailbox.post(project.slug, mailbox.RELAY, "Your question has been answered. Go on with: relay phase next")
        return "woken"
    session = registry.read(project.slug)
    return "launch" if session and session.headless and not caller.session() else "resume"
