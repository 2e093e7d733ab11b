"""A typed Python function as a tool."""

import asyncio
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

import pydantic
import pydantic_core

from relay_cli.errors import RelayError
from relay_cli.store import records


class Tool:
    """Wrap a function yourself only to give it another name or description."""

    def __init__(self, function: Callable[..., Any], name: str | None = None, description: str | None = None) -> None:
        self.function, self.name = function, name or str(getattr(function, "__name__", ""))
        if not re.fullmatch(r"[A-Za-z_][\w-]{0,47}", self.name, re.ASCII):
            raise RelayError(
                f"{self.name!r} cannot name a tool: use Tool(function, name=...) with letters, digits and _"
            )
        self.description = description or inspect.getdoc(function) or self.name
        self._parameters = list(inspect.signature(function, eval_str=True).parameters.values())
        # Under other names, since pydantic reserves some (`json`, `schema`) and hides those that start with `_`.
        fields: dict[str, Any] = {
            f"p{place}": self._field(parameter) for place, parameter in enumerate(self._parameters)
        }
        self._arguments: type[pydantic.BaseModel] = pydantic.create_model(
            self.name, __config__=pydantic.ConfigDict(extra="forbid"), **fields
        )

    @property
    def schema(self) -> dict[str, Any]:
        return self._arguments.model_json_schema()

    async def call(self, arguments: Mapping[str, Any]) -> tuple[str, bool]:
        """Run the tool. Returns what to tell the model, and whether that is an error."""
        try:
            values = [value for _, value in records.validate(self._arguments, dict(arguments), "invalid arguments")]
            pairs = list(zip(self._parameters, values, strict=True))
            placed = [value for parameter, value in pairs if parameter.kind is parameter.POSITIONAL_ONLY]
            named = {
                parameter.name: value for parameter, value in pairs if parameter.kind is not parameter.POSITIONAL_ONLY
            }
            result = await invoke(self.function, *placed, **named)
            return result if isinstance(result, str) else pydantic_core.to_json(result, fallback=str).decode(), False
        except RelayError as error:
            return error.message, True
        except Exception as error:
            return f"{type(error).__name__}: {error}", True

    def _field(self, parameter: inspect.Parameter) -> tuple[Any, Any]:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise RelayError(f"the tool {self.name} cannot take *{parameter.name}: name each parameter")
        kind = Any if parameter.annotation is parameter.empty else parameter.annotation
        default = ... if parameter.default is parameter.empty else parameter.default
        return kind, pydantic.Field(default, alias=parameter.name)


async def invoke(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call the function. A plain one runs in a thread, so that it holds up no other agent."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await asyncio.to_thread(function, *args, **kwargs)
    return await result if inspect.isawaitable(result) else result
