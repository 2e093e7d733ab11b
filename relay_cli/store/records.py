"""JSON records: read them into a model, and change them under a lock."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from relay_cli.errors import RelayError
from relay_cli.store import files
from relay_cli.store.locks import locked

FORMAT = 1


class Damaged(RelayError):
    """A record cannot be read."""


class Model(Protocol):
    """As much of a pydantic model as the store needs, so that it does not import pydantic."""

    @classmethod
    def model_validate(cls, obj: Any, *, context: Any = None) -> Self: ...

    def model_dump(self, *, mode: str) -> dict[str, Any]: ...


M = TypeVar("M", bound=Model)
T = TypeVar("T")
V = TypeVar("V")


def read_json(path: Path | str) -> dict[str, Any] | None:
    """Return the object in a JSON file, or None if there is no such file."""
    try:
        text = files.read_text(path)
    except RelayError as error:  # a power cut can leave a file of NUL bytes
        raise Damaged(error.message) from None
    if text is None:
        return None
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise Damaged(f"{path} is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}") from None
    if not isinstance(data, dict):
        raise Damaged(f"{path} must hold a JSON object, not {type(data).__name__}")
    return data


def write_json(path: Path, data: dict[str, Any], mode: int | None = None) -> None:
    files.write_text(path, json.dumps(data, indent=2, ensure_ascii=False) + "\n", mode)


def validate(model: type[M], data: Any, source: object, context: Any = None) -> M:
    """Check data against a model; the error names the source and the field."""
    try:
        return model.model_validate(data, context=context)
    except ValueError as error:
        first = error.errors()[0]  # type: ignore[attr-defined]  # pydantic's ValidationError
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
        problem = first["msg"].removeprefix("Value error, ")
        raise Damaged(f"{source}: {field}: {problem}" if field else f"{source}: {problem}") from None


def read(path: Path | str, model: type[M]) -> M | None:
    data = read_json(path)
    if data is None:
        return None
    version = data.pop("format", FORMAT)
    if not isinstance(version, int):
        raise Damaged(f"{path}: format: must be a whole number")
    if version > FORMAT:
        raise RelayError(f"{path} has format {version}, which a newer Relay wrote: upgrade Relay")
    return validate(model, data, path)


def read_unless_damaged(path: Path, model: type[M]) -> M | None:
    """Read a record that can be made again, so that a damaged one is as good as none."""
    try:
        return read(path, model)
    except Damaged:
        return None


def read_each(names: Iterable[T], read: Callable[[T], V]) -> tuple[list[V], list[str]]:
    """Return what could be read, and a warning for each record that is damaged."""
    found, damaged = [], []
    for name in names:
        try:
            found.append(read(name))
        except (RelayError, OSError) as error:
            damaged.append(str(error))
    return found, damaged


def write(path: Path, record: Model, mode: int | None = None) -> None:
    write_json(path, {"format": FORMAT, **record.model_dump(mode="json")}, mode)


@contextmanager
def update(path: Path, model: type[M], initial: M | None = None) -> Iterator[M]:
    """Change a record under its lock. Nothing is written if the block raises or changes nothing."""
    with locked(path.with_name(f".{path.name}.lock")):
        stored = read(path, model)
        before = stored and stored.model_dump(mode="json")
        record = stored or initial
        if record is None:
            raise RelayError(f"{path} is missing")
        yield record
        if json.dumps(after := record.model_dump(mode="json")) != json.dumps(before):  # the order of keys counts
            write_json(path, {"format": FORMAT, **after})
