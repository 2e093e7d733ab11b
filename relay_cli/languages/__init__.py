"""The languages whose syntax Relay can read, each behind `protocol.Language`."""

from posixpath import splitext

from relay_cli.languages import go, javascript, python, rust, typescript
from relay_cli.languages.protocol import Language

ALL: tuple[Language, ...] = (python, javascript, typescript, go, rust)
_BY_SUFFIX = {suffix: language for language in ALL for suffix in language.grammars}


def of(path: str) -> Language | None:
    return _BY_SUFFIX.get(splitext(path)[1])
