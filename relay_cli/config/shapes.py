"""The base of every stored or user-written shape."""

from pydantic import BaseModel, ConfigDict


class Shape(BaseModel):
    """Unknown keys survive a rewrite, and the validator is built on first use to keep start-up short."""

    model_config = ConfigDict(extra="allow", defer_build=True)
