"""The reference of every setting, and the JSON Schema of `.relay.toml`, from the code."""

import json
from pathlib import Path
from typing import get_args, get_origin

from pydantic import BaseModel

from relay_cli.config.repo import RepoConfig
from relay_cli.config.user import Config

DOCS = Path(__file__).parents[2] / "docs"
PAGE = """\
# Settings

Generated from the code by `make promises`. Every setting is optional.

## A repository's: `.relay.toml`

Relay reads it from the default branch. An editor can check it against [relay.schema.json](relay.schema.json).

{repository}

## Your own: `~/.relay/config.json`

`relay config` shows these, and changes the common ones.

{user}
"""


def files():
    page = PAGE.format(repository=_table(RepoConfig), user=_table(Config))
    return {DOCS / "settings.md": page, DOCS / "relay.schema.json": json.dumps(schema(), indent=2) + "\n"}


def schema():
    whole = RepoConfig.model_json_schema()
    for table in (whole, *whole["$defs"].values()):
        table["additionalProperties"] = False
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **whole, "title": ".relay.toml"}


def _table(model):
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *_rows(model, "")])


def _rows(model, prefix):
    for name, field in model.model_fields.items():
        key = prefix + (field.alias or name)
        assert field.description, f"the setting {key} needs a description"
        is_plain = isinstance(field.default, str | int | float)
        yield f"| `{key}` | {f'`{json.dumps(field.default)}`' if is_plain else ''} | {field.description} |"
        for inner, path in _tables_in(field.annotation, key):
            yield from _rows(inner, f"{path}.")


def _tables_in(kind, path):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        yield kind, path
    for inner in get_args(kind):
        yield from _tables_in(inner, path + {dict: ".NAME", list: "[]"}.get(get_origin(kind), ""))
