"""Handlebars templates, and other ways in which a step gets at the input and the handoffs."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import create_model

from relay_cli.errors import RelayError
from relay_cli.flows.definition import Flow
from relay_cli.flows.kinds import CommandStep, Deliver, FlowStep, Prompt
from relay_cli.store import files
from relay_cli.text import suggestion

ARTIFACT_LIMIT = 1 << 20
# Each `{{value}}` goes through `_as_text`, since the library would print a list in Python's notation.
_PLAIN_VALUE = re.compile(r"(?<![\\{])(\{\{\{?~?)\s*(?!else\b|/)([\w./@-]+)\s*(?=~?\}\})")
_HELPERS = {"json", "artifact"}
_HANDLEBARS_OWN = ("log", "lookup")


def source(flow: Flow, step: FlowStep) -> str:
    """A step's template, or nothing for a kind that has none."""
    if not isinstance(step, Prompt):
        return step.task if isinstance(step, Deliver) else ""
    path = flow.file.parent / step.prompt_file
    if path.is_dir() or (text := files.read_text(path)) is None:
        raise RelayError(f"the prompt file {path} does not exist")
    return text


def artifacts_in(template: str) -> list[str]:
    return re.findall(r"""\{\{[{~\s]*artifact\s+["']([^"']+)["']""", template)


def inputs_of(flow: Flow, step: FlowStep) -> list[str]:
    """Return the fields of the input that a step names, in its template or its `env`."""
    tags = re.findall(r"(?<!\\)\{\{(?!~?!)(.*?)\}\}", source(flow, step), re.DOTALL)
    paths = [each.path for each in step.sources()] if isinstance(step, CommandStep) else []
    return list(dict.fromkeys(re.findall(r"(?<![\w.\"'-])input\.([\w-]+)", " ".join([*tags, *paths]))))


def check(flow: Flow, template: str, handoffs: Sequence[str]) -> None:
    from pydantic_handlebars import HandlebarsError, check_template_compatibility, extract_dependencies

    try:
        used = extract_dependencies(template, helpers=_HELPERS)
    except HandlebarsError as error:
        raise RelayError(f"its template is not valid Handlebars: {error}") from None
    used |= {name for name in _HANDLEBARS_OWN if re.search(rf"\{{\{{[{{~\s]*{name}[~\s]*}}}}", template)}
    if unknown := used - {"input", *handoffs}:
        raise RelayError(f"its template uses {', '.join(sorted(unknown))}, which is neither input nor in context_from")
    written = [name for step in flow.scope.everything() if (name := step.artifact())]
    for name in artifacts_in(template):
        if name not in written:
            raise RelayError(f"no step writes the artifact {name}" + f": {suggestion(name, written)}" * bool(written))
    schema = _context_schema(flow, handoffs)
    result = check_template_compatibility(template, schema, helpers=_HELPERS)
    if issue := next((each for each in result.issues if each.severity == "error"), None):
        raise RelayError(f"its template uses {issue.field_path}, which its schema does not have")


def render(template: str, values: Mapping[str, Any], handoffs: Sequence[str], run_dir: Path) -> str:
    from pydantic_handlebars import HandlebarsEnvironment, HandlebarsError

    # Strict mode refuses even `{{#if name}}` of what is not written yet. An empty list is false, and has no fields.
    context: dict[str, Any] = {
        name: [] for name in re.findall(r"#(?:if|unless)\s+([\w-]+)\s*~?}}", template) if name in handoffs
    }
    context |= {name: values[name] for name in ("input", *handoffs) if name in values}
    handlebars = HandlebarsEnvironment(strict=True, auto_escape=False)
    handlebars.register_helper("json", lambda *values, options: json.dumps(values[0], indent=2, ensure_ascii=False))
    handlebars.register_helper("artifact", lambda *names, options: _artifact(run_dir, str(names[0])))
    handlebars.register_helper("as-text", lambda *values, options: _as_text(values[0]))
    for name in {*_HELPERS, *_HANDLEBARS_OWN} & {*handoffs}:  # or the helper would hide the handoff
        handlebars.unregister_helper(name)
    try:
        handlebars.render(template, context)  # which finds a missing value, as a helper's argument would not
        return handlebars.render(_PLAIN_VALUE.sub(r"\1as-text \2", template), context)
    except HandlebarsError as error:
        raise RelayError(f"its template cannot be filled in: {error}") from None


def look_up(values: Mapping[str, Any], parts: Sequence[str]) -> Any:
    value: Any = values
    for depth, part in enumerate(parts, 1):
        try:
            value = value[int(part)] if isinstance(value, list) else value[part]
        except (LookupError, TypeError, ValueError):
            raise RelayError(f"there is no {'.'.join(parts[:depth])}") from None
    return value


def _context_schema(flow: Flow, handoffs: Sequence[str]) -> dict[str, Any]:
    """The JSON Schema of what a template is given. A handoff has one if every step that writes it has the same."""
    kinds: dict[str, Any] = {"input": flow.input}
    for name in handoffs:
        outputs = [getattr(step, "output", None) for step in flow.scope.everything() if step.writes() == name]
        models = {output and output.model for output in outputs}
        kinds[name] = models.pop() if len(models) == 1 else None
    fields: dict[str, Any] = {name: (kind or Any, ...) for name, kind in kinds.items()}
    return create_model("Context", **fields).model_json_schema(mode="serialization", by_alias=False)  # type: ignore[no-any-return]


def _as_text(value: Any) -> Any:
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return ", ".join(item if isinstance(item, str) else json.dumps(item) for item in value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _artifact(run_dir: Path, name: str) -> str:
    path = run_dir / name
    if not (path.is_file() and path.resolve().is_relative_to(run_dir.resolve())):
        raise RelayError(f"the artifact {name} has not been written: put its step in depends_on")
    if path.stat().st_size > ARTIFACT_LIMIT:
        raise RelayError(f"the artifact {name} is over 1 MB: name its file in the prompt instead")
    return path.read_text(errors="replace")
