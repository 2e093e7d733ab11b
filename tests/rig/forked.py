"""Run `relay` in a process of its own, forked from one that has done the imports.

Importing takes several times longer than most commands do, and the suite runs thousands of them.
"""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from subprocess import CompletedProcess

import psutil

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.rig.preload"])
TIMEOUT = 120


def run(args, env, cwd, stdin=b"", limits=None):
    """`limits` may kill it after `seconds`, `with_children` or not, or cap the `file_size` that it can write."""
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        for path, data in zip(streams, (stdin, b"", b""), strict=True):
            path.write_bytes(data)
        process = _CONTEXT.Process(target=_main, args=(args, env, cwd, streams, limits or {}))
        process.start()
        process.join((limits or {}).get("seconds", TIMEOUT))
        if process.exitcode is None:
            _kill(process, (limits or {}).get("with_children", True))
        return CompletedProcess(args, process.exitcode, *(path.read_text(errors="replace") for path in streams[1:]))


def _kill(process, with_children):
    victims = []
    with suppress(psutil.Error):
        parent = psutil.Process(process.pid)
        parent.suspend()
        victims = parent.children(recursive=True) if with_children else []
    for victim in (process, *victims):
        with suppress(psutil.Error):
            victim.kill()
    process.join()


def _main(args, env, cwd, streams, limits):
    os.setsid()
    if "file_size" in limits:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limits["file_size"],) * 2)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    tempfile.tempdir = None
    os.chdir(cwd)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY), number)
    sys.stdin, sys.argv = os.fdopen(0), ["relay", *args]
    import_module("relay_cli.__main__").main()
