"""Whatever a project, a program or a flow asks of the person, as one kind of question that `relay answer` settles."""

from typing import Any, TypedDict

from relay_cli.programs.view_model import ProgramView
from relay_cli.projects.questions import GO_AHEAD
from relay_cli.runs import log
from relay_cli.views.model import ProjectView

PLAN = "plan"  # the id of a program's question about its plan


class OpenQuestion(TypedDict):
    subject: str  # the slug of a project or a program, or the id of a flow's run
    id: str
    text: str
    is_go_ahead: bool  # it takes an approval, or words that send the work back
    fields: list[dict[str, Any]]  # of a flow's form, which takes an answer for each
    command: str


def of_project(view: ProjectView) -> list[OpenQuestion]:
    return [
        _question(view["slug"], str(each["id"]), each["text"], each["kind"] in GO_AHEAD) | {"command": each["command"]}
        for each in view["questions"]
    ]


def of_program(view: ProgramView) -> list[OpenQuestion]:
    if view["status"] in ("completed", "abandoned"):
        return []
    slug = view["slug"]
    found = [_question(slug, each["id"], each["question"]) for each in view["decisions"] if each["answer"] is None]
    if view["status"] == "pending-approval":
        found.append(_question(slug, PLAN, "its plan awaits your approval", is_go_ahead=True))
    if view["status"] != "draft":
        pending = (contract["ref"] for contract in view["contracts"] if contract["status"] == "pending")
        found += [_question(slug, ref, f"{ref} awaits your approval", is_go_ahead=True) for ref in pending]
    return found


def of_run(run: log.Run) -> list[OpenQuestion]:
    return left_by_run(run) if run.status == "waiting" else []


def left_by_run(run: log.Run) -> list[OpenQuestion]:
    """Return what a run has asked and cannot get past. One that stopped at a no can still be given a yes."""
    found, steps = [], log.questions(run)
    for step in steps:
        text = "\n".join(field["label"] or field["id"] for field in step["questions"])
        question = _question(run.run_id, step["step"], f"{step['step']}: {text}" if len(steps) > 1 else text)
        question["fields"] = step["questions"]
        if len(step["questions"]) > 1:
            pairs = " ".join(f"--answer {field['id']}=..." for field in step["questions"])
            question["command"] = question["command"].replace('"TEXT"', pairs)
        found.append(question)
    return found


def _question(subject: str, name: str, text: str, is_go_ahead: bool = False) -> OpenQuestion:
    command = f"relay answer {subject} --id {name} " + ("--approve" if is_go_ahead else '"TEXT"')
    return OpenQuestion(subject=subject, id=name, text=text, is_go_ahead=is_go_ahead, fields=[], command=command)
