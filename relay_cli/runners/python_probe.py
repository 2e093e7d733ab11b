"""Note where a check's Python processes started, and where they imported the changed code from.

This file is copied, as sitecustomize.py, to a folder on the check's PYTHONPATH. It runs in the repository's own Python,
so it keeps to what Python 3.6 has, and imports nothing that a bare interpreter has not loaded, apart from atexit.
"""

import atexit
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def record(is_outermost: bool, watched: "set[str]", folder: str) -> None:
    unique = os.path.join(HERE, os.urandom(6).hex())
    modules = [(name, module) for name, module in list(sys.modules.items()) if name.rpartition(".")[2] in watched]
    places = [(name, getattr(module, "__dict__", {}).get("__file__")) for name, module in modules]
    try:
        with open(unique + ".imports", "wb") as file:
            file.writelines(os.fsencode(f"{name}\0{path}\0") for name, path in places if path)
        with open(unique + ".folder", "wb") as file:
            file.write(os.fsencode(folder))
        if is_outermost and "_pytest" in sys.modules:  # one check may run pytest several times
            os.rename(os.path.join(HERE, "pytest.xml"), unique + ".xml")
    except OSError:
        pass


def start() -> None:
    with open(os.path.join(HERE, "watched"), "rb") as file:
        watched = set(os.fsdecode(file.read()).split("\0"))
    try:
        folder = os.getcwd()
    except OSError:  # it has been deleted
        folder = ""
    atexit.register(record, "PYTEST_CURRENT_TEST" not in os.environ, watched, folder)
    sys.path[:] = [folder for folder in sys.path if folder != HERE]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)  # the one that this file stands in front of
    except ImportError:
        sys.modules[__name__] = this


if __name__ == "sitecustomize":
    start()
