"""Find the simple commands in a shell script, and where each is written. No I/O."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

SHEBANG = re.compile(r"#!.*\b(ba|da|z|k)?sh\b")
_BLANK = re.compile(r"(?:[ \t\r]|\\\r?\n|#[^\n]*)*")
_REDIRECTION = re.compile(r"\d*(?:<<<|<<-?|>>|[<>]&|&>>?|[<>](?!\())")
_OPERATOR = re.compile(r"&&|\|\||;;|\|&|[;&|()\n]")
_KEYWORDS = frozenset({"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}", "!"})
_CASE_PATTERN = re.compile(r"[^\s()|;&]+(\s*\|\s*[^\s()|;&]+)*\s*\)")


class ShellWord(NamedTuple):
    text: str  # as written, with its quotes
    start: int
    end: int
    inner: list[range]  # the scripts inside its `$(...)` and backticks

    @property
    def value(self) -> str:
        return re.sub(r"""['"]""", "", self.text)


@dataclass
class SimpleCommand:
    words: list[ShellWord] = field(default_factory=list)
    reads_pipe: bool = False
    feeds_pipe: bool = False
    writes_file: bool = False
    subshells: tuple[int, ...] = ()  # where each bracket around it opens


def commands(script: str) -> list[SimpleCommand]:
    """Return the commands, without keywords and redirections. Raises ValueError if a quote is not closed."""
    found, documents = [SimpleCommand()], []
    position, subshells = 0, tuple[int, ...]()
    while (position := _skip_blanks(script, position)) < len(script):
        command = found[-1]
        if not (subshells or command.words) and (pattern := _CASE_PATTERN.match(script, position)):
            position = pattern.end()
        elif redirection := _REDIRECTION.match(script, position):
            target = _word(script, _skip_blanks(script, redirection.end()))
            if redirection[0] in ("<<", "<<-"):
                documents.append(target.value.lstrip("\\"))
            if redirection[0] in (">", ">>", "1>", "&>") and not target.value.startswith("/dev/"):
                command.writes_file = True
            position = target.end
        elif operator := _OPERATOR.match(script, position):
            position = operator.end()
            subshells = {"(": (*subshells, position), ")": subshells[:-1]}.get(operator[0], subshells)
            if operator[0] == "(":  # what came before is the name of a function
                command.words.clear()
            while operator[0] == "\n" and documents:
                end = re.compile(rf"^\t*{re.escape(documents.pop(0))}$", re.MULTILINE).search(script, position)
                position = end.end() if end else len(script)
            if command.words or not command.reads_pipe:
                command.feeds_pipe = operator[0] in ("|", "|&")
                found.append(SimpleCommand(reads_pipe=command.feeds_pipe))
        else:
            word = _word(script, position)
            if command.words or word.text not in _KEYWORDS:
                command.words.append(word)
                command.subshells = subshells
            position = word.end
    return [command for command in found if command.words]


def _skip_blanks(script: str, position: int) -> int:
    blank = _BLANK.match(script, position)
    return blank.end() if blank else position


def _word(script: str, start: int) -> ShellWord:
    position, is_quoted, inner = start, False, []
    while position < len(script):
        letter = script[position]
        if letter == "\\":
            position += 1
        elif letter == '"':
            is_quoted = not is_quoted
        elif letter == "'" and not is_quoted:
            position = script.index("'", position + 1)
        elif letter == "`":
            end = script.index("`", position + 1)
            inner.append(range(position + 1, end))
            position = end
        elif script[position + 1 : position + 2] == "(" and (letter == "$" or (letter in "=<>" and not is_quoted)):
            end = _closing(script, position + 2)
            if letter != "=":  # which begins an array
                inner.append(range(position + 2, end))
            position = end
        elif not is_quoted and letter in " \t\r\n;&|()<>":
            break
        position += 1
    if is_quoted:
        raise ValueError("a quote is not closed")
    return ShellWord(script[start:position], start, min(position, len(script)), inner)


def _closing(script: str, position: int) -> int:
    depth = 1
    while position < len(script):
        depth += {"(": 1, ")": -1}.get(script[position], 0)
        if not depth:
            return position
        position = max(position + 1, _word(script, position).end)
    raise ValueError("a bracket is not closed")
