"""Note where a check's Python processes started, where they imported the changed code from, and how each test ended.

This file is run by a sitecustomize.py in a folder on the check's PYTHONPATH. It runs in the repository's own Python,
so it keeps to what Python 3.6 has, and imports nothing that a bare interpreter has not loaded, apart from atexit.
"""

import atexit
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))

RUNNING = "RELAY_PYTHON_TESTS"  # set while tests run: a runner that they start is not one of the check's own
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class PytestReport:
    """A plugin that writes a JUnit report of which pytest knows nothing, so that it leaves the user's own alone."""

    def __init__(self, path: str) -> None:
        self.path = path

    def pytest_configure(self, config: "Any") -> None:
        if RUNNING not in os.environ:
            os.environ[RUNNING] = "1"
            config.add_cleanup(lambda: os.environ.pop(RUNNING, None))
            junit = __import__("_pytest.junitxml").junitxml
            config.pluginmanager.register(junit.LogXML(self.path, None))


def watch_pytest(module: "Any", folder: str) -> None:
    get_config = module.get_config

    def with_plugin(*args: object, **options: object) -> "Any":
        # These options are for a pytest that this file does not reach.
        unneeded = os.environ.get("RELAY_PYTEST_REPORT")
        if unneeded and "PYTEST_ADDOPTS" in os.environ:
            os.environ["PYTEST_ADDOPTS"] = os.environ["PYTEST_ADDOPTS"].replace(unneeded, "")
        config = get_config(*args, **options)
        config.pluginmanager.register(PytestReport(new_note(folder) + ".xml"), "relay-report")
        return config

    module.get_config = with_plugin


def watch_unittest(module: "Any", folder: str) -> None:
    """Django's runner, and most others that are built on unittest, run their tests through this class."""
    run, start_test = module.TextTestRunner.run, module.TextTestResult.startTest
    started: list[tuple[object, str]] = []

    def noting_start(result: object, test: "Any") -> None:
        started.append((result, test.id()))
        start_test(result, test)

    def noting_results(runner: object, test: object) -> "Any":
        if RUNNING in os.environ:
            return run(runner, test)
        os.environ[RUNNING] = "1"
        try:
            result = run(runner, test)
        finally:
            os.environ.pop(RUNNING, None)
        names = [name for owner, name in started if owner is result]
        if isinstance(result, module.TextTestResult) and len(names) + len(result.skipped) >= result.testsRun:
            save_results(new_note(folder) + ".unittest", names, result)
        return result

    module.TextTestRunner.run, module.TextTestResult.startTest = noting_results, noting_start


def save_results(path: str, names: "list[str]", result: "Any") -> None:
    """Write each test's name, status and text. A failed subtest fails its test, and a skipped one does not skip it."""
    rows = [(name, "passed", "") for name in names]
    rows += [(test.id(), "skipped", str(why)) for test, why in result.skipped if not hasattr(test, "test_case")]
    failures = [*result.errors, *result.failures, *((test, "") for test in result.unexpectedSuccesses)]
    rows += [(getattr(test, "test_case", test).id(), "failed", str(trace)) for test, trace in failures]
    script = os.path.splitext(os.path.basename(sys.argv[0] if sys.argv else ""))[0]
    rows = [(name.replace("__main__", script), status, text.replace("\0", "")) for name, status, text in rows]
    write_note(path, "".join(field + "\0" for row in rows for field in row))


class ImportWatcher:
    """Finds no module. At each import it looks whether a test runner has been loaded since the last."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.waiting = {("_pytest.config", "get_config"): watch_pytest}
        self.waiting["unittest.runner", "TextTestRunner"] = watch_unittest

    def find_spec(self, *ignored: object, **also_ignored: object) -> None:
        for name, member in list(self.waiting):
            if hasattr(sys.modules.get(name), member):
                watch = self.waiting.pop((name, member), None)
                if watch:  # another thread may have taken it
                    watch(sys.modules[name], self.folder)


def write_note(path: str, text: str) -> None:
    try:
        with open(path, "wb") as file:
            file.write(text.encode("utf-8", "replace"))
    except OSError:  # a test may have given up its rights
        pass


def new_note(folder: str) -> str:
    """Return the stem for a report, beside which a note says where its runner was started."""
    unique = os.path.join(HERE, os.urandom(6).hex())
    write_note(unique + ".folder", folder)
    return unique


def record(watched: "set[str]", folder: str) -> None:
    unique = new_note(folder)
    modules = [(name, module) for name, module in list(sys.modules.items()) if name.rpartition(".")[2] in watched]
    places = [(name, getattr(module, "__dict__", {}).get("__file__")) for name, module in modules]
    try:
        with open(unique + ".imports", "wb") as file:
            file.writelines(os.fsencode(f"{name}\0{path}\0") for name, path in places if path)
    except OSError:
        pass


def start() -> None:
    with open(os.path.join(HERE, "watched"), "rb") as file:
        watched = set(os.fsdecode(file.read()).split("\0"))
    try:
        folder = os.getcwd()
    except OSError:  # it has been deleted
        folder = ""
    atexit.register(record, watched, folder)
    sys.meta_path.insert(0, ImportWatcher(folder))
    sys.path[:] = [folder for folder in sys.path if folder != HERE]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)  # the one that this file stands in front of
    except ImportError:
        sys.modules[__name__] = this


if __name__ == "sitecustomize":
    del __file__  # older versions of coverage go by this
    start()
