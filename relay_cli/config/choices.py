"""Which agent, model and effort do a piece of work, as settings and records hold that."""

from typing import Any

from pydantic import Field, model_serializer, model_validator

from relay_cli.config.models import Record, Strict, Text


class Choice(Record):
    """How to start one agent. None leaves a part as it was."""

    model: str | None = None
    effort: str | None = None
    arguments: list[str] | None = None  # for the agent's program; only a person gives these


class Assignment(Strict):
    """One phase's entry under `agents`, in either settings file. A plain string names the agent."""

    agent: Text | None = Field(default=None, description="The agent. A plain string in place of the table means this.")
    model: Text | None = Field(default=None, description="The model.")
    effort: Text | None = Field(default=None, description="The level of reasoning effort.")

    @model_validator(mode="wrap")
    @classmethod
    def _plain_name(cls, data: Any, handler: Any) -> Any:
        return handler({"agent": data} if isinstance(data, str) else data)

    @model_serializer
    def _as_written(self) -> str | dict[str, str]:
        given = {key: value for key, value in self if value}
        return given["agent"] if list(given) == ["agent"] else given

    @property
    def choice(self) -> Choice:
        return Choice(model=self.model, effort=self.effort)
