"""Read a flow's file, and check all that can be checked before anything runs."""

import json
import sys
import traceback
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from relay_cli import agents
from relay_cli.config import user, workflows
from relay_cli.errors import RelayError
from relay_cli.flows import asking, templates
from relay_cli.flows.definition import Flow
from relay_cli.flows.kinds import Ask, CommandStep, Deliver, FlowStep, Prompt
from relay_cli.projects import settings
from relay_cli.store import files, records
from relay_cli.text import suggestion


def load(path: Path) -> Flow:
    path = path.resolve()
    if path.is_dir():
        path /= "flow.py"
    if (source := files.read_text(path)) is None:
        raise RelayError(f"{path} does not exist", "relay flow new NAME")
    module = types.ModuleType("__flow__")
    module.__file__, sys.modules[module.__name__] = str(path), module  # pydantic looks up annotations there
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except RelayError as error:
        raise RelayError(f"{path}: {error.message}") from None
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        raise RelayError(f"{path}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}") from None
    found = [value for value in module.__dict__.values() if isinstance(value, Flow)]
    flow = module.__dict__.get("flow", found[0] if len(found) == 1 else None)
    if not isinstance(flow, Flow):
        raise RelayError(f"{path} must set: flow = define_flow(...)")
    flow.file = path
    for step in flow.scope.everything():
        try:
            _check(flow, step)
        except RelayError as error:
            raise RelayError(f"{path}: step {step.id}: {error.message}", error.fix) from None
    return flow


def require_agents(flow: Flow) -> None:
    for step in flow.scope.everything():
        if isinstance(step, Prompt | Deliver):
            try:
                agents.mode_of(agents.require(agents.or_default(step.agent)), user.load())
            except RelayError as error:
                raise RelayError(f"step {step.id}: {error.message}", error.fix) from None


def parse_input(flow: Flow, given: Mapping[str, Any]) -> dict[str, Any]:
    """Turn text from the command line into the flow's input. A list or an object is written as JSON."""
    if flow.input is None:
        return dict(given)
    fields, values = flow.input.model_json_schema().get("properties", {}), dict(given)
    for name, value in given.items():
        if name not in fields and flow.input.model_config.get("extra") != "allow":
            raise RelayError(f"input: unknown field {name}: {suggestion(name, fields)}")
        if (
            name in fields
            and isinstance(value, str)
            and value[:1] in ("[", "{")
            and '"string"' not in json.dumps(fields[name].get("anyOf") or fields[name].get("type"))
        ):
            try:
                values[name] = json.loads(value)
            except ValueError as error:
                raise RelayError(f"input: {name}: not valid JSON: {error}") from None
    return records.validate(flow.input, values, "input").model_dump(mode="json")


def kept_input(flow: Flow, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return the stored input of a run that is being resumed.

    A run's input stays as its finished steps saw it. A field that the model has gained since gets its default.
    """
    values = dict(stored)
    for name, field in flow.input.model_fields.items() if flow.input else ():
        if name not in stored and field.alias not in stored and not field.exclude:
            if field.is_required():
                raise RelayError(f"input: {name} is new since the run began: give it a default")
            values[name] = to_jsonable_python(field.get_default(call_default_factory=True, validated_data=values))
    return values


def _check(flow: Flow, step: FlowStep) -> None:
    if isinstance(step, CommandStep) and flow.input:
        for source in step.sources():
            if source.parts[0] == "input" and source.parts[1:] and source.parts[1] not in flow.input.model_fields:
                raise RelayError(f"env: the input has no field {source.parts[1]}")
    if isinstance(step, Ask) and isinstance(step.questions, list):
        asking.check_defaults(step.questions)
    if not isinstance(step, Prompt | Deliver):
        return
    agent = agents.get(agents.or_default(step.agent))
    if isinstance(step, Deliver):
        if not step.cwd:  # another folder may not be there yet
            workflows.find(step.workflow, {each["name"]: () for each in settings.workflows_at(Path.cwd())})
        templates.check(flow, step.task, step.context_from)
        return
    templates.check(flow, templates.source(flow, step), step.context_from)
    for setting in ("tools", "agents", "max_budget_usd"):
        if getattr(step, setting) is not None and setting not in agent.honours:
            able = [name for name in agents.NAMES if setting in agents.get(name).honours]
            raise RelayError(f"{agent.title} cannot honour {setting}: remove it, or use {' or '.join(able)}")
