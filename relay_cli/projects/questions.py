"""Questions that a project waits on, and their answers."""

from relay_cli.errors import RelayError, Waiting
from relay_cli.projects.records import Project, Question, QuestionKind, State
from relay_cli.sessions import mailbox
from relay_cli.store.clock import stamp


def ask(project: Project, text: str, kind: QuestionKind = "ask") -> Question:
    if not text.strip():
        raise RelayError("the question is empty", 'relay ask "QUESTION"')
    with project.edit() as state:
        question = add(state, text.strip(), kind)
    project.log("asked", f"asked: {question.text}")
    if project.manifest.asks and kind != "wakes":  # that one is about spending, which only the person may allow
        text = f'{question.text}\n\nAnswer with this, not with a message: relay answer {project.slug} "TEXT"'
        mailbox.post(project.manifest.asks, project.slug, text, _mail_id(project, question))
    return question


def add(state: State, text: str, kind: QuestionKind) -> Question:
    """A question that is open already is not asked twice."""
    question = next((other for other in state.open_questions if other.text == text), None)
    if question is None:
        question = Question(id=len(state.questions) + 1, kind=kind, text=text, asked=stamp())
        state.questions.append(question)
    return question


def answer(project: Project, text: str, number: int | None = None) -> Question:
    """Answer the numbered question, or else the oldest open one."""
    if not text.strip():
        raise RelayError("the answer is empty", f'relay answer {project.slug} "TEXT"')
    with project.edit() as state:
        question = next((other for other in state.open_questions if number in (None, other.id)), None)
        if question is None:
            which = "" if number is None else f" {number}"
            raise RelayError(f"{project.slug} has no open question{which}", f"relay status {project.slug}")
        close(project, question, text.strip())
        if question.kind == "rounds":
            state.evidence.failed_rounds.clear()
    project.log("answered", f"answered: {question.answer}")
    return question


def withdraw(project: Project, kind: QuestionKind) -> None:
    """Close Relay's own question, when events have answered it."""
    with project.edit() as state:
        for question in state.open_questions:
            if question.kind == kind:
                close(project, question, "(No longer asked.)")


def close(project: Project, question: Question, answer: str) -> None:
    """Within an edit of the state. Whoever was mailed the question is not left to answer it again."""
    question.answer = answer
    if project.manifest.asks:
        mailbox.withdraw(project.manifest.asks, _mail_id(project, question), project.slug)


def stop_if_waiting(project: Project) -> None:
    if waiting := project.state().open_questions:
        more = f" ({len(waiting) - 1} more after this)" if len(waiting) > 1 else ""
        raise Waiting(f"{project.slug} asks{more}: {waiting[0].text}", f'relay answer {project.slug} "TEXT"')


def _mail_id(project: Project, question: Question) -> str:
    return f"{project.slug}-q{question.id}"
