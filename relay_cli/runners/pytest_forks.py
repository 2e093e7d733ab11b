"""A pytest plugin that judges many mutants for one start-up: it collects the tests, and then forks for each mutant.

It runs in the repository's own Python, so it keeps to what Python 3.6 has. It reads `mutants.json` in the folder that
RELAY_FORKS names, and adds a line to `judged` there for each mutant of which it is sure. Relay gives the others a fresh
process.
"""

import ast
import functools
import gc
import json
import os
import select
import signal
import threading
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = os.environ.pop("RELAY_FORKS", "")  # a pytest that a test starts is left alone
os.environ.pop("PYTEST_PLUGINS", None)
ENDED = "the process ended"  # only a fresh one shows whether it crashed or was killed
PATIENCE = 5  # seconds for one test


class Listener:
    """Hears, in a fork, how a test has ended."""

    has_failed, error = False, ""

    def pytest_runtest_logreport(self, report: "Any") -> None:
        self.has_failed = self.has_failed or report.failed

    def pytest_runtest_makereport(self, call: "Any") -> None:
        if call.excinfo and not self.error:
            self.error = call.excinfo.exconly()[:500]


LISTENER = Listener()


def pytest_load_initial_conftests(early_config: "Any", args: "list[str]") -> None:
    if FOLDER and early_config.pluginmanager.hasplugin("xdist"):
        args.append("-n0")


def pytest_runtestloop(session: "Any") -> "bool | None":
    if not FOLDER:
        return None
    if threading.active_count() > 1 or session.testsfailed:  # a fork has none of its parent's threads
        return True
    with open(os.path.join(FOLDER, "mutants.json"), encoding="utf-8") as file:
        mutants = json.load(file)
    items = {item.nodeid: item for item in session.items}
    functions = loaded_functions({os.path.realpath(mutant["path"]) for mutant in mutants})
    session.config.option.tbstyle = "native"  # for a failure in a fixture
    session.config.pluginmanager.register(LISTENER)
    if hasattr(gc, "freeze"):
        gc.freeze()  # or each fork would copy every page that its first collection looks at
    for mutant in mutants:
        tests = [items[name] for name in mutant["tests"] if name in items]
        result = judge(mutant, tests, functions) if tests else None
        said = "failed: {failed}: {message}".format(**result) if result and "failed" in result else "no test fails"
        print(f"\n{mutant['title']}: {said if result else 'left to a fresh process'}", flush=True)
        if result:
            with open(os.path.join(FOLDER, "judged"), "a", encoding="utf-8") as file:
                file.write(json.dumps({"number": mutant["number"], **result}) + "\n")
    return True


def loaded_functions(paths: "set[str]") -> "dict[str, list[Any]]":
    found: dict[str, list[Any]] = {}
    real: dict[str, str] = {}
    for each in gc.get_objects():
        if type(each) is types.FunctionType:
            name = each.__code__.co_filename
            if name not in real:
                real[name] = os.path.realpath(name)
            if real[name] in paths:
                found.setdefault(real[name], []).append(each)
    return found


def judge(mutant: "dict[str, Any]", tests: "list[Any]", functions: "dict[str, list[Any]]") -> "dict[str, Any] | None":
    """The mutant is on disk too, for a module that a test imports late and for a process that it starts."""
    path = os.path.realpath(mutant["path"])
    with open(path, "rb") as file:
        sound = file.read()
    broken = sound[: mutant["start"]] + mutant["replacement"].encode("latin-1") + sound[mutant["end"] :]
    swaps = swaps_for(path, *what_differs(sound, broken), functions.get(path, []))
    if swaps is None:
        return None
    write(path, broken)
    try:
        passed, failure = in_fork(tests, swaps)
    finally:
        write(path, sound)
    if failure is None:
        return {"passed": [test.nodeid for test in tests]}
    # A test may fail only because those before it did not run, or because a mutant has left something behind.
    if failure == ENDED or in_fork(tests[: passed + 1], [])[1] is not None:
        return None
    return {"failed": tests[min(passed, len(tests) - 1)].nodeid, "message": failure}


def write(path: str, text: bytes) -> None:
    with open(path, "wb") as file:
        file.write(text)


def what_differs(sound: bytes, broken: bytes) -> "tuple[bytes, bytes]":
    """Blank out the classes and functions that are the same in both, since compiling a long file takes long."""
    old, new = sound.splitlines(keepends=True), broken.splitlines(keepends=True)
    if len(old) != len(new):  # so those below the mutant have other line numbers now
        return sound, broken
    for rows in definitions(sound):
        if old[rows] == new[rows]:  # a bare \n would make one line end with a \r before it
            old[rows] = new[rows] = [b"\r\n"] * len(old[rows])
    return b"".join(old), b"".join(new)


@functools.lru_cache(maxsize=None)  # noqa: UP033
def definitions(text: bytes) -> "list[slice]":
    """The rows of each class and function at the top of a file. Before Python 3.8, where one ends is not known."""
    try:
        found = [node for node in ast.parse(text).body if hasattr(node, "decorator_list")]
    except (SyntaxError, ValueError):
        return []
    starts = [min(each.lineno for each in [node, *node.decorator_list]) - 1 for node in found]
    return [slice(start, getattr(node, "end_lineno", start)) for start, node in zip(starts, found)]  # noqa: B905


def swaps_for(path: str, sound: bytes, broken: bytes, functions: "list[Any]") -> "list[tuple[Any, Any]] | None":
    """Each loaded function with the code that it would have. None if that cannot stand for loading the file anew."""
    try:
        (old, old_outline), (new, new_outline) = compiled(path, sound), compiled(path, broken)
    except (SyntaxError, ValueError):
        return None
    if old.keys() != new.keys() or old_outline != new_outline:
        return None
    places = {(code.co_name, code.co_firstlineno): place for place, code in old.items()}
    swaps = []
    for function in functions:
        code = function.__code__
        place = places.get((code.co_name, code.co_firstlineno))
        if place is None or old[place] == new[place]:
            continue
        if code != old[place] or code.co_freevars != new[place].co_freevars:  # an import hook may have rewritten it
            return None
        swaps.append((function, new[place]))
    return swaps


@functools.lru_cache(maxsize=4)  # the sound file comes whole with each mutant that adds or drops a line
def compiled(path: str, text: bytes) -> "tuple[dict[Any, Any], str]":
    """A file's functions, and what runs when it is imported: all but their bodies."""
    module = ast.parse(text)
    functions = dict(named_code(compile(module, path, "exec", dont_inherit=True), ()))
    nodes: list[Any] = [module]
    for node in nodes:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            node.body = []
        elif not isinstance(node, ast.expr):
            nodes.extend(ast.iter_child_nodes(node))
    return functions, ast.dump(module)


def named_code(code: "Any", place: "tuple[Any, ...]") -> "Any":
    """Yield the code of each named function, with a place in the file that does not depend on line numbers."""
    yield place, code
    counts: dict[str, int] = {}
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType) and not inner.co_name.startswith(("<lambda", "<genexpr", "<listcomp")):
            counts[inner.co_name] = counts.get(inner.co_name, 0) + 1
            yield from named_code(inner, (*place, inner.co_name, counts[inner.co_name]))


def in_fork(tests: "list[Any]", swaps: "list[tuple[Any, Any]]") -> "tuple[int, str | None]":
    """Run tests until one fails. Returns how many passed, and the failure's message, which is empty after a hang."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.setpgid(0, 0)
            run_tests(tests, swaps, writing)
        finally:
            os._exit(0)
    os.close(writing)
    said, is_over = b"", False
    while not is_over and select.select([reading], [], [], PATIENCE)[0]:
        more = os.read(reading, 65536)
        said += more
        is_over = not more or said.endswith(b"\0")
    os.close(reading)
    for kill in (os.killpg, os.kill):
        try:  # noqa: SIM105
            kill(child, signal.SIGKILL)
        except OSError:
            pass
    os.waitpid(child, 0)
    message = said.lstrip(b".")
    passed = len(said) - len(message)
    if passed == len(tests):
        return passed, None
    return passed, message[1:-1].decode("utf-8", "replace") or (ENDED if is_over else "")


def run_tests(tests: "list[Any]", swaps: "list[tuple[Any, Any]]", pipe: int) -> None:
    write_to_pipe = os.write  # a test may replace it
    for function, code in swaps:
        function.__code__ = code
    for test, following in zip(tests, [*tests[1:], None]):  # noqa: B905
        LISTENER.error = ""
        test.repr_failure = lambda *error, **style: "failed"  # a traceback takes longer to make than most tests to run
        test.config.hook.pytest_runtest_protocol(item=test, nextitem=following)
        if LISTENER.has_failed:
            write_to_pipe(pipe, b"!" + (LISTENER.error or "failed").encode("utf-8", "replace") + b"\0")
            return
        write_to_pipe(pipe, b".")
    write_to_pipe(pipe, b"\0")
