"""Tell a project of a change to its requirements, and see that an agent hears of it."""

from relay_cli.actions.answering import Next
from relay_cli.mail import mailbox
from relay_cli.projects import questions
from relay_cli.projects.records import Amendment, Project
from relay_cli.sessions import registry
from relay_cli.store import caller
from relay_cli.text import quoted
from relay_cli.workflow import amendments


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
