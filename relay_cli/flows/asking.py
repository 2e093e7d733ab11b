"""Ask steps."""

import hashlib
import json
import math
import sys
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from relay_cli.errors import Declined, RelayError, Waiting
from relay_cli.flows import templates, work
from relay_cli.flows.definition import Flow, Scope
from relay_cli.flows.kinds import Ask, CommandStep, FlowQuestion, FlowStep, FromValue, Loop, Questions
from relay_cli.flows.work import Done, StepJob
from relay_cli.store import caller, files, records
from relay_cli.text import suggestion

_ONE_AT_A_TIME = threading.Lock()
_YES, _NO = ("y", "yes", "true", "1"), ("n", "no", "false", "0")


def run(step: Ask, job: StepJob, given: dict[str, Any]) -> Done:
    """Ask the step's questions, and hand on the answers.

    `given` holds the `--answer`s, of which this takes its own, so that a later round asks afresh.
    """
    questions, again = _questions(step, job), f"relay resume {job.span.workflow_id}"
    (questions_file := job.result_file.with_suffix(".asks")).unlink(missing_ok=True)
    fields = [question.model_dump() for question in questions]
    asked = hashlib.sha256(ascii((job.key, job.fingerprint, fields)).encode()).hexdigest()[:20]
    still_open = {"step": step.id, "asked": asked, "questions": fields}
    with _ONE_AT_A_TIME:
        if job.cancelled.is_set():
            raise KeyboardInterrupt
        keys = {q.id: key for q in questions for key in (q.id, f"{step.id}.{q.id}") if key in given}
        mine = {name: given.pop(key) for name, key in keys.items()}
        try:
            check_names(job.flow, given, (step, questions))  # or a default would stand in for a misspelt answer
            answers = {q.id: _parse(q, mine[q.id]) for q in questions if q.id in mine}
            if sys.stdin.isatty() and sys.stderr.isatty() and caller.is_person():
                answers |= {question.id: _prompt(question) for question in questions if question.id not in answers}
            elif answers:
                answers = {q.id: _default(q) for q in questions if q.default is not None} | answers
            if len(answers) == len(questions):
                is_refused = any(answers[q.id] is False for q in questions if q.kind == "confirm")
                if is_refused and _stops_at_no(job.flow, step, questions):
                    raise Declined(
                        "the answer was no, so the run stops here", f"{again} --answer {questions[0].id}=yes"
                    )
                handoff = work.conform({question.id: answers[question.id] for question in questions}, step.output)
                files.write_text(job.result_file, json.dumps(handoff, indent=2, ensure_ascii=False))
                job.span.is_relayed = not caller.is_person()
                return Done(handoff)
        except RelayError as error:  # a slip of the person's is no failure of the step's
            records.write_json(questions_file, still_open)
            kind = Declined if isinstance(error, Declined) else BadAnswer
            raise kind(f"step {job.key}: {error.message}", error.fix or f"{again} --answer K=V") from None
    records.write_json(questions_file, still_open)
    missing = ", ".join(question.id for question in questions if question.id not in answers)
    partly = f" it takes all its answers at once, and lacks {missing}" if mine else ""
    owner = f"{step.id}." if job.key in job.flow.scope.fans else ""  # another branch may ask the same
    lines = "\n".join(map(_describe, questions))
    raise Waiting(
        f"step {job.key} asks:{partly}\n{lines}", " ".join([again, *(f"--answer {owner}{q.id}=..." for q in questions)])
    )


def check_names(flow: Flow, given: Iterable[str], asked: tuple[Ask, list[FlowQuestion]] | None = None) -> None:
    """Refuse an answer that no step can take. `asked` has the questions of a step that gets them as it runs."""
    known: list[str] = []
    for step in flow.scope.everything():
        if isinstance(step, Ask):
            questions = asked[1] if asked and step is asked[0] else step.questions
            if isinstance(questions, FromValue):
                return
            known += [key for question in questions for key in (question.id, f"{step.id}.{question.id}")]
    for key in given:
        if key not in known:
            raise RelayError(f"no question is named {key}: {suggestion(key, known) if known else 'the flow asks none'}")


def check_defaults(questions: list[FlowQuestion]) -> None:
    for question in questions:
        try:
            _default(question)
        except RelayError as error:
            raise RelayError(f"the default of {error.message}") from None


def check_answers(fields: Iterable[Mapping[str, Any]], given: Mapping[str, str]) -> None:
    """Raise unless each of a waiting step's questions can take its answer."""
    for question in map(FlowQuestion.model_validate, fields):
        _parse(question, given.get(question.id, ""))


def preselected(field: Mapping[str, Any]) -> list[str]:
    """Return the choices that a waiting question's default stands for."""
    default = _default(FlowQuestion.model_validate(field))
    if isinstance(default, bool):
        return ["yes" if default else "no"]
    return default if isinstance(default, list) else [default]


class BadAnswer(Waiting):
    """The answer is refused, and the run waits for another."""

    exit_code = RelayError.exit_code


def _questions(step: Ask, job: StepJob) -> list[FlowQuestion]:
    if not isinstance(step.questions, FromValue):
        return step.questions
    value = templates.look_up(job.values, step.questions.parts)
    listed = value.get("questions") if isinstance(value, Mapping) else value
    questions = records.validate(Questions, {"questions": listed}, f"the handoff {step.questions.path}").questions
    check_defaults(questions)
    return questions


def _stops_at_no(flow: Flow, step: Ask, questions: list[FlowQuestion]) -> bool:
    """A lone confirm is a gate, unless the flow does something with its answer, or has nothing after it."""
    if step.on_no or [question.kind for question in questions] != ["confirm"]:
        return step.on_no == "stop"
    is_read = step.artifact() or any(_reads(other, step.writes()) for other in flow.scope.everything())
    return not is_read and _has_more(flow.scope, step)


def _reads(step: FlowStep, handoff: str) -> bool:
    if isinstance(step, Loop):
        return step.until.parts[0] == handoff
    return handoff in step.reads() or (isinstance(step, CommandStep) and f"handoffs/{handoff}.json" in str(step.run))


def _has_more(scope: Scope, step: Ask) -> bool:
    """Whether anything may run after the step. Another arm of a branch does not."""
    if scope.steps.get(step.id) is not step:
        return True  # it is in a loop, which may go round again

    def is_in_an_arm(name: str) -> bool:
        return bool(scope.routers[name]) or any(map(is_in_an_arm, scope.steps[name].depends_on))

    later = scope.order[scope.order.index(step.id) + 1 :]
    return any(scope.follows(name, step.id) or not is_in_an_arm(name) for name in later)


def _default(question: FlowQuestion) -> Any:
    return None if question.default is None else _parse(question, question.default)


def _parse(question: FlowQuestion, value: Any) -> Any:
    kind, word = question.kind, str(value).strip()
    if not word and kind in ("confirm", "number", "select") and question.default not in (None, value):
        return _default(question)
    if kind == "confirm":
        if word.lower() not in (*_YES, *_NO):
            raise RelayError(f"{question.id}: {word!r} is neither yes nor no")
        return word.lower() in _YES
    if kind == "number":
        try:
            number = int(word) if word.lstrip("+-").isdecimal() else float(word)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise RelayError(f"{question.id}: {word!r} is not a number")
        return number
    if kind == "multiselect":
        return [_option(question, str(each).strip()) for each in _choices(value) if str(each).strip()]
    return _option(question, word) if kind == "select" else str(value)


def _choices(value: Any) -> list[Any]:
    """Read a list, or words between commas. An option that holds a comma needs a list in JSON."""
    with suppress(ValueError):
        if isinstance(listed := json.loads(value) if isinstance(value, str) else value, list):
            return listed
    return str(value).split(",")


def _option(question: FlowQuestion, word: str) -> str:
    if word not in question.options:
        raise RelayError(f"{question.id}: {word!r} is not an option: {suggestion(word, question.options)}")
    return word


def _describe(question: FlowQuestion) -> str:
    kind = f"{question.kind}{': ' * bool(question.options)}{', '.join(question.options)}"
    default = "" if question.default is None else f"; default {question.default}"
    return f"  {question.id}: {question.label or question.id} ({kind}{default})"


def _prompt(question: FlowQuestion) -> Any:
    import questionary

    def is_valid(text: str) -> bool | str:
        try:
            _parse(question, text)
        except RelayError as error:
            return error.message
        return True

    label, default = "".join(c for c in question.label or question.id if c.isprintable()), _default(question)
    if question.kind == "confirm":
        form = questionary.confirm(label, default=bool(default))
    elif question.kind == "select":
        form = questionary.select(label, question.options, default=default)
    elif question.kind == "multiselect":
        form = questionary.checkbox(
            label, [questionary.Choice(o, checked=o in (default or ())) for o in question.options]
        )
    else:
        first = "" if default is None else str(default)
        form = questionary.text(label, first, validate=is_valid, multiline=question.kind == "multiline")
    return _parse(question, form.unsafe_ask())
