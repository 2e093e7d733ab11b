"""Split a shell line into the simple commands that it would run.

This is on the path of `relay hook`, so it imports next to nothing. `shlex` would not do: it knows neither
substitutions nor here-documents. Any text is accepted, and a syntax error gives a best guess.
"""

import os
import re

_DEPTH = 10  # of substitutions and shells inside each other
_BREAKS = " \t\r\n;&|()<>"
_KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "!", "{")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_UV_OPTIONS = "-p -w --from --with --python --project --directory --extra --group --package --env-file --index"

# Programs that run the rest of their arguments, each with its options that take a value.
_WRAPPERS = {
    "builtin": "",
    "command": "",
    "env": "-u -C -S --unset --chdir --split-string",
    "exec": "-a",
    "nice": "-n --adjustment",
    "nohup": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g -p -C -D -T --user --group --prompt --chdir",
    "time": "-f -o --format --output",
    "timeout": "-k -s --kill-after --signal",
    "xargs": "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs",
    "uvx": _UV_OPTIONS,
    "uv run": _UV_OPTIONS,
    "uv tool run": _UV_OPTIONS,
    "pipx run": "--spec --python",
    "poetry run": "",
}


class ShellCommand:
    """A program's words, the folder it runs in, and its input where the line spells that out."""

    def __init__(self, words: list[str], cwd: str = "", stdin: str | None = None) -> None:
        self.words = words
        self.cwd = cwd
        self.stdin = stdin
        self.piped_from: ShellCommand | None = None
        self.writes: list[str] = []  # the files that its output is redirected to
        self.through: list[str] = []  # the assignments, wrappers and shells that were taken off it

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0])


def commands(line: str, cwd: str, depth: int = 0) -> list[ShellCommand]:
    """Return the line's commands in order, with wrappers such as `env` and `bash -c` taken off.

    A substitution stays in its word as written.
    Redirections to files come as a command of their own, whose program is `>`.
    """
    found: list[ShellCommand] = []
    if depth <= _DEPTH:
        reader = _Reader(line, depth)
        reader.read_list()
        _follow(reader.steps, cwd, depth, found)
    return found


def options(words: list[str], valued: str, leading: bool = False) -> tuple[list[tuple[str, str]], list[str]]:
    """Split words into options with their values, and operands, as getopt does.

    `valued` lists the options that take a value. With `leading`, the first operand ends the options.
    """
    takes_value, rest = valued.split(), iter(words)
    found: list[tuple[str, str]] = []
    operands: list[str] = []
    for word in rest:
        if word == "--":
            break
        if word.startswith("--"):
            name, equals, value = word.partition("=")
            found.append((name, next(rest, "") if name in takes_value and not equals else value))
        elif word.startswith("-") and word != "-":
            for end, letter in enumerate(word[1:], 2):
                if f"-{letter}" in takes_value:
                    found.append((f"-{letter}", word[end:].removeprefix("=") or next(rest, "")))
                    break
                found.append((f"-{letter}", ""))
        else:
            operands.append(word)
            if leading:
                break
    return found, [*operands, *rest]


def enter(cwd: str, folder: str) -> str:
    if folder == "~" or folder.startswith("~/"):
        folder = os.path.expanduser(folder)
    return os.path.normpath(os.path.join(cwd, folder))


def _follow(steps: list[ShellCommand | str], cwd: str, depth: int, found: list[ShellCommand]) -> None:
    """Go through the steps as the shell would, keeping track of the folder."""
    outer: list[str] = []
    previous = cwd
    for step in steps:
        if isinstance(step, str):
            if step == "(":
                outer.append(cwd)
            elif outer:
                cwd = outer.pop()
            continue
        step.cwd = cwd
        if step.writes:
            found.append(ShellCommand([">", *step.writes], cwd))
        if step.stdin is None and step.piped_from:
            step.stdin = _output(step.piped_from)
        _unwrap(step)
        if not step.words:
            if step.through:
                step.words = [":"]
                found.append(step)
            continue
        if step.program in ("cd", "pushd", "popd"):
            target = [*options(step.words[1:], "")[1], "-" if step.program == "popd" else "~"][0]
            cwd, previous = previous if target == "-" else enter(cwd, target), cwd
        elif (script := _script(step)) is not None:
            for inner in commands(script, step.cwd, depth + 1):
                inner.through += [*step.through, step.words[0]]
                found.append(inner)
        else:
            found.append(step)


def _unwrap(command: ShellCommand) -> None:
    while words := command.words:
        if words[0] in _KEYWORDS or _is_assignment(words[0]):
            if (word := words.pop(0)) not in _KEYWORDS:
                command.through.append(word)
            continue
        if words[0] == "function":
            del words[:2]
            continue
        names = (" ".join([command.program, *words[1:length]]) for length in (1, 2, 3))
        wrapper = next((name for name in names if name in _WRAPPERS), None)
        if wrapper is None:
            return
        command.through.append(" ".join(words[: wrapper.count(" ") + 1]))
        given, rest = options(words[wrapper.count(" ") + 1 :], _WRAPPERS[wrapper], leading=True)
        for name, value in given:
            if name in ("--chdir", "--directory") or (wrapper, name) in (("env", "-C"), ("sudo", "-D")):
                command.cwd = enter(command.cwd, value)
            elif wrapper == "env" and name in ("-S", "--split-string"):
                rest = ["eval", value, *rest]
            elif wrapper == "command" and name in ("-v", "-V"):  # only looks the program up
                rest = []
        command.words = rest[1:] if wrapper == "timeout" else rest


def _script(command: ShellCommand) -> str | None:
    """Return the text that this command hands to a shell, if any."""
    if command.program == "eval":
        return " ".join(command.words[1:])
    if command.program not in _SHELLS:
        return None
    given, operands = options(command.words[1:], "-o -O --rcfile", leading=True)
    if ("-c", "") in given:
        return operands[0] if operands else None
    return command.stdin if operands in ([], ["-"]) or ("-s", "") in given else None


def _output(command: ShellCommand) -> str | None:
    if command.words[:1] in (["echo"], ["printf"]):
        return " ".join(options(command.words[1:], "", leading=True)[1]).replace("\\n", "\n")
    return command.stdin if command.words == ["cat"] else None


def _is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isidentifier()


class _Reader:
    """Reads text into `steps`: commands, and "(" and ")" around those that run in a subshell."""

    def __init__(self, text: str, depth: int) -> None:
        self.text = text
        self.at = 0
        self.depth = depth
        self.steps: list[ShellCommand | str] = []
        self.variables = {"HOME": os.path.expanduser("~")}
        self.documents: list[tuple[ShellCommand, str, bool, bool]] = []  # whose text begins at the next line

    def peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def take(self, *candidates: str) -> str:
        """Step over the first of these that comes next."""
        for candidate in candidates:
            if self.text.startswith(candidate, self.at):
                self.at += len(candidate)
                return candidate
        return ""

    def until(self, end: str) -> str:
        """Read the text before the next `end`, and step over that too."""
        stop = self.text.find(end, self.at)
        start, stop = self.at, len(self.text) if stop < 0 else stop
        self.at = min(stop + len(end), len(self.text))
        return self.text[start:stop]

    def read_list(self, nested: bool = False) -> None:
        """Read commands to the end of the text, or when nested to the closing parenthesis."""
        command, open_groups = ShellCommand([]), 0
        while char := self.peek():
            if self.take(" ", "\t", "\r", "\\\n") or self.skip_arithmetic():
                continue
            if char == "#":
                self.at += len(self.text[self.at :].partition("\n")[0])
            elif self.take("<(", ">("):
                command.words.append(self.read_substitution())
            elif operator := self.take("<<<", "<<-", "<<", "&>>", "&>", ">>", ">&", "<&", ">|", "<", ">"):
                self.read_redirection(operator, command)
            elif operator := self.take("&&", "||", "|&", "|", ";", "&", "\n", "(", ")"):
                if command.words or command.writes:
                    self.finish(command)
                    command, source = ShellCommand([]), command
                    command.piped_from = source if operator in ("|", "|&") else None
                if operator == "\n":
                    self.read_documents()
                elif operator == ")" and not open_groups:
                    if nested:
                        return
                elif operator in ("(", ")"):
                    open_groups += 1 if operator == "(" else -1
                    self.steps.append(operator)
            else:
                word = self.read_word()
                if not (word.isdigit() and self.peek() in ("<", ">")):  # the 2 of 2>&1
                    command.words.append(word)
        self.finish(command)

    def finish(self, command: ShellCommand) -> None:
        self.steps.append(command)
        words = command.words[command.words[:1] == ["export"] :]
        if all(map(_is_assignment, words)):
            for name, _, value in (word.partition("=") for word in words):
                self.variables[name] = value[:10_000]  # `a=$a$a`, over and over, would fill the memory

    def skip_arithmetic(self) -> bool:
        """Step over arithmetic such as `((1 << 2))`, which would otherwise look like a here-document."""
        match = self.text.startswith("((", self.at) and re.compile(r"\(\([^()]*\)\)").match(self.text, self.at)
        if match:
            self.at = match.end()
        return bool(match)

    def read_redirection(self, operator: str, command: ShellCommand) -> None:
        while self.take(" ", "\t"):
            pass
        start, target = self.at, self.read_word()
        if operator == "<<<":
            command.stdin = target
        elif operator in ("<<", "<<-"):
            quoted = any(mark in self.text[start : self.at] for mark in "'\"\\")
            self.documents.append((command, target, quoted, operator == "<<-"))
        elif ">" in operator and not (operator == ">&" and (target.isdigit() or target == "-")):
            command.writes.append(target)

    def read_documents(self) -> None:
        documents, self.documents = self.documents, []
        for command, end, quoted, indented in documents:
            lines = []
            while self.peek():
                start, line = self.at, self.until("\n")
                bare = (line.lstrip("\t") if indented else line).removesuffix("\r")
                if bare == end:
                    break
                if self.depth and bare.startswith(f"{end})"):  # bash lets a substitution close on that line
                    self.at = start + line.index(end) + len(end)
                    break
                lines.append(line)
            text = "\n".join(lines)
            command.stdin = text if quoted else self.inner(text).read_quoted(end="")

    def read_word(self) -> str:
        parts = []
        while (char := self.peek()) and char not in _BREAKS:
            if self.take("'"):
                parts.append(self.until("'"))
            elif self.take("$'"):
                parts.append(self.read_escaped("'").replace("\\n", "\n"))
            elif self.take('"'):
                parts.append(self.read_quoted(end='"'))
            elif self.take("\\"):
                parts.append(self.take(self.peek()).strip("\n"))
            else:
                parts.append(self.read_piece())
        return "".join(parts)

    def read_quoted(self, end: str) -> str:
        """Read text in which only expansions and a few escapes count: double quotes, or a here-document."""
        parts = []
        while self.peek() and not self.take(end):
            escape = self.take("\\\n", "\\\\", "\\$", "\\`", '\\"')
            parts.append(escape[1].strip("\n") if escape else self.read_piece())
        return "".join(parts)

    def read_escaped(self, end: str) -> str:
        parts = []
        while self.peek() and not self.take(end):
            parts.append(self.take("\\\\", f"\\{end}")[1:] or self.take(self.peek()))
        return "".join(parts)

    def read_piece(self) -> str:
        """Read one expansion, or else one character."""
        start, char = self.at, self.peek()
        self.at += 1
        if char == "`":
            script = self.read_escaped("`")
            if self.depth < _DEPTH:
                self.steps.append("(")
                self.inner(script).read_list()
                self.steps.append(")")
        elif char == "$" and not self.skip_arithmetic():
            if self.take("("):
                self.read_substitution()
            elif match := re.compile(r"\{(\w+)\}|(\w+)").match(self.text, self.at):
                self.at = match.end()
                return self.variables.get(match[1] or match[2], self.text[start : self.at])
        return self.text[start : self.at]

    def read_substitution(self) -> str:
        start = self.at - 2
        if self.depth < _DEPTH:
            waiting, self.documents = self.documents, []
            self.depth += 1
            self.steps.append("(")
            self.read_list(nested=True)
            self.steps.append(")")
            self.depth -= 1
            self.documents = waiting + self.documents
        return self.text[start : self.at]

    def inner(self, text: str) -> "_Reader":
        reader = _Reader(text, self.depth + 1)
        reader.steps, reader.variables = self.steps, self.variables
        return reader
