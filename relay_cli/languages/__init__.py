"""The languages whose syntax Relay can read, each a `protocol.Language`."""

from posixpath import splitext

from relay_cli.languages import go, javascript, python, rust
from relay_cli.languages.protocol import Language

ALL = (python.LANGUAGE, javascript.JAVASCRIPT, javascript.TYPESCRIPT, go.LANGUAGE, rust.LANGUAGE)
_BY_SUFFIX = {suffix: language for language in ALL for suffix in language.grammars}


def of(path: str) -> Language | None:
    return _BY_SUFFIX.get(splitext(path)[1])
