"""What a person can do on the page. Each calls what its command calls, and returns a sentence to show.

A form says what it was looking at. If that has changed, the page was stale and nothing is done.
"""

import re
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

from relay_cli import terminals
from relay_cli.actions import answering, handlers
from relay_cli.actions.answering import Next
from relay_cli.errors import RelayError, Waiting
from relay_cli.flows import asking
from relay_cli.overview.questions import PLAN, of_run
from relay_cli.programs import records as programs
from relay_cli.projects import approvals, catalog, workspace
from relay_cli.projects.records import Project
from relay_cli.reviews import records as reviews
from relay_cli.reviews import upkeep
from relay_cli.runs import log
from relay_cli.sessions import launcher, launches, registry
from relay_cli.text import silent
from relay_cli.workflow import amendments, phases, transitions

Form = Mapping[str, str]
STARTING_SECONDS = 3  # within which a command that fails is reported on the page
_STALE = "This has changed since the page was drawn, so nothing was done."
_one_at_a_time = threading.Lock()
_done: dict[str, str] = {}  # by each submission's own id


def perform(name: str, form: Form) -> str:
    """Do an act once, however often the same submission arrives."""
    if name not in _ACTS:
        raise RelayError(f"there is no act named {name}")
    with _one_at_a_time:
        try:
            if form["once"] not in _done:
                _done[form["once"]] = _ACTS[name](form)
        except (KeyError, ValueError) as error:
            raise RelayError(f"the form lacks a proper {error}") from None
        return _done[form["once"]]


def _answer(form: Form) -> str:
    subject, name, is_approved = form["slug"], form["id"], form.get("choice") == "approve"
    pairs = [f"{key.removeprefix('answer:')}={form[key]}" for key in form if key.startswith("answer:")]
    seen = approvals.snapshot(catalog.get(subject)) if is_approved and name.isdecimal() and not pairs else None
    if is_approved or pairs:
        present = approvals.fingerprint(seen) if seen else fingerprint(subject, name)
        if form["shown"] != present:
            raise RelayError("This has changed since it was first shown, so nothing was approved. Look again first.")
    if pairs:
        return _answer_flow(subject, name, pairs)
    text = form["text"].strip() or "Approved." * is_approved
    if not name.isdecimal():
        return " ".join(answering.answer_program(programs.find(subject), name, text, is_approved))
    project = catalog.find_active(subject)
    answered, step = answering.answer(project, text, int(name), is_approved, seen)
    return f"{f'Sent back to {answered.phase}' if answered.is_sent_back else 'Answered'}. {_carry_on(project, step)}"


def _answer_flow(run_id: str, step: str, pairs: list[str]) -> str:
    run = log.load(run_id)
    fields = [field for each in (of_run(run) if run else ()) if each["id"] == step for field in each["fields"]]
    if not fields:
        raise RelayError(_STALE)
    asking.check_answers(fields, dict(pair.split("=", 1) for pair in pairs))
    try:
        _in_background("answer", run_id, "--id", step, *(f"--answer={pair}" for pair in pairs))
    except RelayError:
        if (run := log.load(run_id)) and run.status == "declined":
            return "Answered. The flow stops here."
        raise
    return "Answered. The flow goes on."


def _catch_up(form: Form) -> str:
    """Ask GitHub what has become of each draft of a review."""
    for review in reviews.every():
        with suppress(RelayError):  # the page then says what was last seen
            upkeep.catch_up(review)
    return ""


def fingerprint(subject: str, question_id: str) -> str:
    """Return a text that changes whenever what a question is about does."""
    if run := log.load(subject) if re.fullmatch(r"\d{8}-[\w-]+", subject) else None:
        return next((step["asked"] for step in log.questions(run) if step["step"] == question_id), "")
    if question_id.isdecimal():
        return approvals.fingerprint(approvals.snapshot(catalog.get(subject)))
    if question_id != PLAN:  # a contract's version is never rewritten
        return question_id
    program = programs.find(subject)
    plan = program.read().model_dump_json(include={"items", "max_building"})
    return programs.digest(f"{program.goal()}{plan}".encode(errors="replace"))


def _tell(form: Form) -> str:
    project = _unchanged(form)
    if len(form["text"].encode()) > amendments.LIMIT:
        raise RelayError("the comments are over 64 KB: send fewer at a time")
    amendment, step = answering.tell(project, form["text"])
    return f"Sent as {amendment.id}. {_launch(project) if step == 'resume' else _carry_on(project, step)}"


def _waive(form: Form) -> str:
    project = _unchanged(form)
    transitions.reopen_lapsed(project)
    if project.state().phase != form["phase"]:
        raise RelayError(_STALE)
    transitions.waive(project, phases.get(project, form["phase"]), form["text"])
    return f"Waived {form['phase']}."


def _resume(form: Form) -> str:
    project = catalog.find_active(form["slug"])
    if registry.is_live(project.slug) or session_mark(project.slug) != form["session"]:
        raise RelayError(_STALE)
    return _launch(project)


def _stop(form: Form) -> str:
    project = catalog.find_active(form["slug"])
    if session_mark(project.slug) != form["session"] or not launcher.stop(project.slug):
        raise RelayError(_STALE)
    return f"Stopped {project.slug}."


def session_mark(slug: str) -> str:
    """A text that differs for each launch of a project's agent."""
    session = registry.read(slug)
    return str(session.started) if session else ""


def _unchanged(form: Form) -> Project:
    project = catalog.find_active(form["slug"])
    if workspace.change(project).head != form["head"]:
        raise RelayError("There are new commits since you looked, so nothing was done. Look again, then send it.")
    return project


def _carry_on(project: Project, step: Next) -> str:
    if step == "launch":
        return _launch(project)
    return {"answer": "A question is still open.", "resume": "No agent is running."}.get(
        step, "Its agent has been told."
    )


def _launch(project: Project) -> str:
    session = registry.read(project.slug)
    if (session and session.headless) or not terminals.is_present():
        _in_background("resume", project.slug, "--headless")
        return "Relay carries on, headless."
    handlers.perform("detach", silent, slug=project.slug, agent=None, fresh=False)
    return "Its agent is running in a tab."


def _in_background(*arguments: str) -> None:
    """Start a command that outlives this server. Raise if it fails at once."""
    with tempfile.TemporaryFile() as said:
        streams = {"stdin": subprocess.DEVNULL, "stdout": said, "stderr": said}
        child = subprocess.Popen([*launches.RELAY, *arguments], start_new_session=True, **streams)  # type: ignore[call-overload]
        with suppress(subprocess.TimeoutExpired):
            if child.wait(STARTING_SECONDS) not in (0, Waiting.exit_code):
                said.seek(0)
                error = said.read().decode(errors="replace").rpartition("error: ")[2]
                raise RelayError(error.partition("\n  run: ")[0].strip()[:1000])
        threading.Thread(target=child.wait, daemon=True).start()


_ACTS: dict[str, Callable[[Form], str]] = {
    "answer": _answer,
    "catch-up": _catch_up,
    "tell": _tell,
    "waive": _waive,
    "resume": _resume,
    "stop": _stop,
}
