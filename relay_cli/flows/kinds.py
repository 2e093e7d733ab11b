"""What each kind of step takes."""

import os
import re
from functools import cache
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, TypeAdapter, field_validator, model_validator

from relay_cli.config.models import Strict

ABORT, CONTINUE = "abort", "continue"
_RELAYS_OWN = ("handoffs", "logs", "flow.json", "journal.jsonl", "run.json")


def _name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,79}", name) or name in (ABORT, CONTINUE, "input"):
        raise ValueError(f"{name!r} cannot be a name: use letters, digits, - and _, and not abort, continue or input")
    return name


def _text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _either(shape: Any, then: Any, otherwise: Any) -> BeforeValidator:
    """Check a value against the one side of a union that its type points to, so that an error speaks only of that."""
    adapter = cache(lambda is_shape: TypeAdapter(then if is_shape else otherwise))
    return BeforeValidator(lambda value: adapter(isinstance(value, shape)).validate_python(value))


def _literal(value: Any) -> Any:
    if not isinstance(value := _text(value), str | int | float):
        raise ValueError('must be text, a number or {"from": ...}')
    return value


Name = Annotated[str, AfterValidator(_name)]
Text = Annotated[str, Field(min_length=1), BeforeValidator(_text)]
Words = Annotated[list[Text], Field(min_length=1)]
Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class FromValue(Strict):
    """`{"from": ...}`: a value that is known only when the step runs."""

    path: str = Field(alias="from")

    @property
    def parts(self) -> list[str]:
        return self.path.removeprefix("handoff.").split(".")


EnvValue = Annotated[
    FromValue | str | int | float | bool, _either(dict, FromValue, Annotated[Any, AfterValidator(_literal)])
]


class Output(Strict):
    handoff: Name | None = None
    artifact: str | None = None
    model: type[BaseModel] | None = Field(None, alias="schema")
    format: Literal["text", "result"] | None = None  # of the handoff, which by default is JSON

    @model_validator(mode="after")
    def _one_shape(self) -> "Output":
        if self.format and self.model:
            raise ValueError("a schema is for JSON, so it does not go with format")
        return self

    @field_validator("artifact")
    @classmethod
    def _inside(cls, name: str | None) -> str | None:
        if name is None:
            return None
        parts = PurePosixPath(name).parts
        if not parts or name.startswith(("/", "~")) or ".." in parts or "\\" in name:
            raise ValueError(f"{name} leaves the run's folder")
        if parts[0].lower() in _RELAYS_OWN or parts[0].startswith("."):
            raise ValueError(f"{parts[0]} is a name that Relay uses in the run's folder")
        return name


def _kind_name(kind: type) -> str:
    return kind.__name__.removesuffix("Step").lower()


class FlowStep(Strict):
    id: Name = Field(exclude=True)
    depends_on: Names = Field(default_factory=list, exclude=True)  # excluded: changing it does not outdate a result
    on_fail: str = Field(ABORT, exclude=True)

    @property
    def kind(self) -> str:
        return _kind_name(type(self))

    def routes(self) -> dict[str, str]:
        """Return the steps that it can send the run to, by the reason."""
        return {"fails": self.on_fail} if self.on_fail not in (ABORT, CONTINUE) else {}

    def reads(self) -> list[str]:
        """Return the handoffs that it uses."""
        return []

    def writes(self) -> str | None:
        output: Output | None = getattr(self, "output", None)
        return output.handoff if output else None

    def artifact(self) -> str | None:
        output: Output | None = getattr(self, "output", None)
        return output.artifact if output else None


class Subagent(Strict):
    name: Name
    description: str
    prompt: str
    tools: list[str] | None = None
    model: str | None = None


def _by_name(agents: Any) -> Any:
    is_mapping = isinstance(agents, dict) and "from" not in agents and all(isinstance(v, dict) for v in agents.values())
    return [{"name": name, **agent} for name, agent in agents.items()] if is_mapping else agents


class Subagents(Strict):
    agents: Annotated[list[Subagent], BeforeValidator(_by_name)]


class Prompt(FlowStep):
    prompt_file: Text
    output: Output = Field(default_factory=Output)
    context_from: Names = Field(default_factory=list)
    agent: str | None = None
    model: str | None = None
    system_prompt: str = ""
    tools: Names | None = None
    agents: Annotated[
        list[Subagent] | FromValue | None, _either(dict, FromValue, list[Subagent]), BeforeValidator(_by_name)
    ] = None
    cwd: Text | None = None
    max_retries: int = Field(0, ge=0, exclude=True)
    max_budget_usd: float | None = Field(None, gt=0, exclude=True)
    timeout_ms: int = Field(600_000, gt=0, exclude=True)

    @model_validator(mode="after")
    def _has_no_result(self) -> "Prompt":
        if self.output.format == "result":
            raise ValueError("output: only a script has a result")
        return self

    def reads(self) -> list[str]:
        return [*self.context_from, *(self.agents.parts[:1] if isinstance(self.agents, FromValue) else ())]


class CommandStep(FlowStep):
    run: Annotated[Text | Words, _either(list | tuple, Words, Text)]
    env: dict[str, EnvValue] | None = None
    cwd: Text | None = None
    on_exit: dict[str, str] = Field(default_factory=dict, exclude=True)
    timeout_ms: int | None = Field(None, gt=0, exclude=True)

    @field_validator("on_exit", mode="before")
    @classmethod
    def _codes(cls, routes: Any) -> Any:
        for code in routes if isinstance(routes, dict) else ():
            if code != "default" and not (str(code).isdecimal() and int(code) <= 255):
                raise ValueError(f'{code!r} is neither an exit code nor "default"')
        return (
            {code if code == "default" else str(int(code)): to for code, to in routes.items()}
            if isinstance(routes, dict)
            else routes
        )

    def routes(self) -> dict[str, str]:
        exits = {f"exit {code}": to for code, to in self.on_exit.items() if to not in (ABORT, CONTINUE)}
        return exits | super().routes()

    def sources(self) -> list[FromValue]:
        return [value for value in (self.env or {}).values() if isinstance(value, FromValue)]

    def reads(self) -> list[str]:
        return [source.parts[0] for source in self.sources() if source.parts[0] != "input"]


class ScriptStep(CommandStep):
    output: Output = Field(default_factory=Output)
    max_retries: int = Field(0, ge=0, exclude=True)


class Branch(CommandStep):
    @model_validator(mode="after")
    def _has_routes(self) -> "Branch":
        if not self.on_exit:
            raise ValueError("on_exit: a branch needs at least one route")
        return self


class Parallel(FlowStep):
    branches: Names = Field(min_length=1)
    on_all_complete: str | None = None

    @model_validator(mode="after")
    def _sound(self) -> "Parallel":
        if len(set(self.branches)) < len(self.branches):
            raise ValueError("branches: a step is named twice")
        if self.on_fail == CONTINUE:
            raise ValueError("on_fail: a parallel step cannot continue; set that on its branches")
        return self

    def routes(self) -> dict[str, str]:
        return super().routes() | ({"all complete": self.on_all_complete} if self.on_all_complete else {})


class Until(FromValue):
    when: dict[str, Any] = Field(min_length=1)


class Loop(FlowStep):
    body: dict[str, Any] = Field(min_length=1, exclude=True)
    until: Until
    max_iterations: int = Field(ge=1)
    start: str | None = None


class FlowQuestion(Strict):
    id: str = Field(pattern=r"^[\w-]+$")
    kind: Literal["text", "multiline", "select", "multiselect", "confirm", "number"] = "text"
    label: str | None = None
    default: Any = None
    options: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _has_options(self) -> "FlowQuestion":
        if self.kind in ("select", "multiselect") and not self.options:
            raise ValueError(f"{self.id} needs options")
        return self


def _distinct(questions: list[FlowQuestion]) -> list[FlowQuestion]:
    if len({question.id for question in questions}) < len(questions):
        raise ValueError("two questions have the same id")
    return questions


QuestionList = Annotated[list[FlowQuestion], Field(min_length=1), AfterValidator(_distinct)]


class Questions(Strict):
    questions: QuestionList


class Ask(FlowStep):
    questions: Annotated[QuestionList | FromValue, _either(dict, FromValue, QuestionList)]
    name: Name | None = None
    on_no: Literal["stop", "continue"] | None = Field(None, exclude=True)
    output: Annotated[Output, BeforeValidator(lambda v: {"schema": v} if isinstance(v, type) else v)] = Field(
        default_factory=Output
    )

    def reads(self) -> list[str]:
        return self.questions.parts[:1] if isinstance(self.questions, FromValue) else []

    def writes(self) -> str:
        return self.output.handoff or self.name or self.id


class TerminalStep(FlowStep):
    message: str = ""
    exit_code: int = Field(0, ge=0, le=255)


class Deliver(FlowStep):
    task: Text
    context_from: Names = Field(default_factory=list)
    agent: str | None = None
    workflow: str = "deliver-pr"
    cwd: Text | None = None

    def reads(self) -> list[str]:
        return self.context_from

    def writes(self) -> str:
        return self.id


KINDS: dict[str, type[FlowStep]] = {
    _kind_name(kind): kind for kind in (Prompt, ScriptStep, Branch, Parallel, Loop, Ask, TerminalStep, Deliver)
}
