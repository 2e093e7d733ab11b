"""Questions that a project waits on, and their answers."""

import re

from relay_cli.errors import RelayError, Waiting
from relay_cli.mail import mailbox
from relay_cli.projects import approvals
from relay_cli.projects.records import WITHDRAWN, Project, Question, QuestionKind, State
from relay_cli.store import caller
from relay_cli.store.clock import stamp

GO_AHEAD = ("pause", "approval")  # the kinds of question that ask whether to go on
SPENDING = ("wakes", "budget")
RELAYED = " (relayed by an agent)"
_YES = (
    r"(y|yes|yep|yeah|yup|ok|okay|k|sure|fine|good|great|go|go ahead|go on|go for it|carry on|continue|proceed|do it"
    r"|approved?|accept(ed)?|agreed?|confirm(ed)?|lgtm|(looks|sounds) (good|great|fine)( to me)?|ship it|\+1|👍)"
)
_ASSENT = rf"(please )?{_YES}( ({_YES}|please|thanks|thank you)){{0,4}}"


def ask(project: Project, text: str, kind: QuestionKind = "ask") -> Question:
    if not text.strip():
        raise RelayError("the question is empty", 'relay ask "QUESTION"')
    with project.edit() as state:
        question = add(state, text.strip(), kind)
    project.log("asked", f"asked: {question.text}")
    if project.manifest.questions_to and kind not in SPENDING:  # only the person may allow spending
        text = f"{question.text}\n\nAnswer with this, not with a message: {command(project, question)}"
        mailbox.post(project.manifest.questions_to, project.slug, text, _mail_id(project, question))
    return question


def add(state: State, text: str, kind: QuestionKind) -> Question:
    """Add a question to the state, unless the same one is open already."""
    question = next((other for other in state.open_questions if other.text == text), None)
    if question is None:
        question = Question(id=len(state.questions) + 1, kind=kind, text=text, asked=stamp())
        question.is_from_session = not caller.is_person()
        state.questions.append(question)
    return question


def answer(project: Project, text: str, number: int, approve: bool | None, seen: approvals.Snapshot | None) -> Question:
    """Answer a question. A pause that gets no go-ahead reopens its phase.

    `seen` is what a go-ahead is of, if the caller has compared that with what was shown.
    """
    with project.edit() as state:
        question = chosen(project, state, number, bool(approve))
        if question.kind in GO_AHEAD:
            question.is_approved, question.shown = is_go_ahead(text, approve), seen or approvals.snapshot(project)
            if not question.is_approved:
                _send_back(state, question)
        close(project, question, text.strip())
        question.is_relayed = not caller.is_person()
        if question.kind in ("rounds", "doubt"):
            state.evidence.rounds.clear()
    project.log(
        "answered", f"answered{RELAYED * question.is_relayed}: {question.answer}", is_relayed=question.is_relayed
    )
    return question


def chosen(project: Project, state: State, number: int | None, approve: bool) -> Question:
    """Return the open question that an answer is for: the numbered one, or else the oldest."""
    for question in state.open_questions:
        if number in (None, question.id) and (question.kind in (*GO_AHEAD, "budget", "network") or not approve):
            return question
    raise none_open(project.slug, number, approve, f"relay status {project.slug}")


def none_open(subject: str, name: str | int | None, approve: bool, fix: str) -> RelayError:
    which = ("" if name is None else f" {name}") + (" that asks for a go-ahead" if approve else "")
    return RelayError(f"{subject} has no open question{which}", fix)


def mark_seen(project: Project, number: int, seen: approvals.Snapshot) -> None:
    """Make an open question be about the documents and the code as they are now."""
    with project.edit() as state:
        chosen(project, state, number, approve=False).shown = seen


def withdraw(project: Project, kind: QuestionKind) -> None:
    """Close Relay's own question, when events have answered it."""
    with project.edit() as state:
        for question in state.open_questions:
            if question.kind == kind:
                close(project, question, WITHDRAWN)


def close(project: Project, question: Question, answer: str) -> None:
    """Record a question's answer, within an edit of the state, and withdraw the mail that asked it."""
    question.answer = answer
    if project.manifest.questions_to:
        mailbox.withdraw(project.manifest.questions_to, _mail_id(project, question), project.slug)


def stop_if_waiting(project: Project) -> None:
    if waiting := project.state().open_questions:
        more = f" ({len(waiting) - 1} more after this)" if len(waiting) > 1 else ""
        raise Waiting(f"{project.slug} asks{more}: {waiting[0].text}", command(project, waiting[0]))


def command(project: Project, question: Question, state: State | None = None) -> str:
    """Return the command that answers this question and no other."""
    number = f" --id {question.id}" if len((state or project.state()).questions) > 1 else ""
    answer = f"relay answer {project.slug}{number}"
    return (
        f'{answer} --approve, or to send it back: {answer} "FEEDBACK"'
        if question.kind in GO_AHEAD
        else f'{answer} "TEXT"'
    )


def is_go_ahead(text: str, approve: bool | None) -> bool:
    return is_assent(text) if approve is None else approve


def is_assent(text: str) -> bool:
    """Return whether an answer says "go on" and nothing else."""
    return bool(re.fullmatch(_ASSENT, " ".join(re.sub(r"[.,!]", " ", text).casefold().split())))


def _send_back(state: State, pause: Question) -> None:
    assert pause.phase
    pause.is_sent_back = True
    for name in state.order[state.order.index(pause.phase) :]:
        state.of(name).status = "pending"


def _mail_id(project: Project, question: Question) -> str:
    return f"{project.slug}-q{question.id}"
