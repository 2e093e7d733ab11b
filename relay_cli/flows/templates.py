"""Handlebars templates, and other ways in which a step gets at the input and the handoffs."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from relay_cli.errors import RelayError
from relay_cli.flows.definition import Flow
from relay_cli.flows.kinds import Prompt
from relay_cli.store import files


def source(flow: Flow, step: Prompt) -> str:
    path = flow.file.parent / step.prompt_file
    if path.is_dir() or (text := files.read_text(path)) is None:
        raise RelayError(f"the prompt file {path} does not exist")
    return text


def check(template: str, handoffs: Sequence[str]) -> None:
    from pydantic_handlebars import HandlebarsError, extract_dependencies

    try:
        unknown = extract_dependencies(template, helpers={"json"}) - {"input", *handoffs}
    except HandlebarsError as error:
        raise RelayError(f"its template is not valid Handlebars: {error}") from None
    if unknown:
        raise RelayError(f"its template uses {', '.join(sorted(unknown))}, which is neither input nor in context_from")


def render(template: str, values: Mapping[str, Any], handoffs: Sequence[str]) -> str:
    from pydantic_handlebars import HandlebarsEnvironment, HandlebarsError

    # Strict mode refuses even `{{#if name}}` of what is not written yet. An empty list is false, and has no fields.
    context: dict[str, Any] = {
        name: [] for name in re.findall(r"#(?:if|unless)\s+([\w-]+)\s*~?}}", template) if name in handoffs
    }
    context |= {name: values[name] for name in ("input", *handoffs) if name in values}
    handlebars = HandlebarsEnvironment(strict=True, auto_escape=False)
    handlebars.register_helper("json", lambda *values, options: json.dumps(values[0], indent=2, ensure_ascii=False))
    try:
        return handlebars.render(template, context)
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
