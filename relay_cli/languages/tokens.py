"""Read a file in a language for which Relay has no grammar, as a row of words."""

from functools import cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple


class Word(NamedTuple):
    text: str
    line: int  # from 0
    is_plain: bool  # it is no part of a string or a comment, so reading can start here


def words(path: str, source: bytes) -> list[Word]:
    """Return a file's words, less its comments."""
    from pygments.token import Comment, String  # type: ignore[import-untyped]

    name, text = PurePosixPath(path), source.decode(errors="replace")
    lexer = _lexer("file" + "".join(name.suffixes) if name.suffix else name.name)
    if lexer is None:
        return [Word(text, 0, False)]
    comments = (Comment, Comment.Single, Comment.Multiline)  # and not C's preprocessor
    line = len(text) - len(text.lstrip("\n"))  # Pygments drops the blank lines in front
    found = []
    for kind, word in lexer.get_tokens(text):
        if word.strip() and kind not in comments:
            found.append(Word(word, line, kind not in String and kind not in Comment))
        line += word.count("\n")
    return found


@cache  # Pygments searches every installed package for plugins each time
def _lexer(name: str) -> Any:
    from pygments import lexers, util  # type: ignore[import-untyped]

    try:
        return lexers.get_lexer_for_filename(name)
    except util.ClassNotFound:
        return None
