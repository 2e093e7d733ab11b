"""Script and branch steps."""

import json
import os
import subprocess
import time
from contextlib import suppress
from typing import Any

from relay_cli.agents.protocol import BASIC_VARIABLES, is_among
from relay_cli.errors import RelayError
from relay_cli.flows import templates, work
from relay_cli.flows.kinds import Command, Output, Script, Source
from relay_cli.flows.work import Done, Job
from relay_cli.store import files
from relay_cli.store.processes import tethered
from relay_cli.text import plain

RESULT_KEPT = 20_000  # bytes from the end of each stream


def run(step: Command, job: Job) -> Done:
    output, retries = (step.output, step.max_retries) if isinstance(step, Script) else (Output(), 0)
    is_captured = bool(output.handoff or output.artifact or output.model)
    for attempt in range(retries + 1):
        if attempt:
            job.report(f"{job.key}: trying again ({attempt} of {retries})")
        code, last_words = _once(step, job, is_captured)
        if not code or str(code) in step.on_exit:  # a code with a route of its own is an answer, not a mishap
            break
    if code is None:
        raise RelayError(f"timed out after {step.timeout_ms} ms")
    done = Done(code=code, error=f"exit code {code}{last_words and f': {last_words}'}" if code else None)
    try:
        if output.handoff or output.model:
            done.handoff = _handoff(job, output, code)
    except RelayError as error:
        done.has_output, done.error = False, done.error or error.message
    return done


def _handoff(job: Job, output: Output, code: int) -> Any:
    """What a script printed: as JSON if it is that, and else as text."""
    if output.format == "result":
        printed = b"".join(
            job.result_file.with_suffix(stream).read_bytes()[-RESULT_KEPT:] for stream in (".out", ".log")
        )
        return {"passed": code == 0, "exit_code": code, "output": plain(printed.decode(errors="replace")).strip()}
    text = files.decode(job.result_file.read_bytes(), "its output")
    if output.model:
        return work.parse_handoff(text, output)
    with suppress(RelayError):
        if output.format != "text":
            return work.parse_handoff(text, output)
    return text.rstrip("\n")


def _once(step: Command, job: Job, is_captured: bool) -> tuple[int | None, str]:
    """Run the command once. Returns its exit code, or None after a timeout, and the last line that was shown."""
    argv = ["/bin/sh", "-c", step.run] if isinstance(step.run, str) else step.run
    deadline = time.monotonic() + step.timeout_ms / 1000 if step.timeout_ms else float("inf")
    log, last = job.result_file.with_suffix(".log"), ""
    with log.open("wb") as shown, log.open("rb") as reader, job.result_file.open("wb") as result:
        streams = {"stdin": subprocess.DEVNULL, "stdout": result if is_captured else shown, "stderr": shown}
        try:
            with tethered(argv, cwd=job.folder(step.cwd), env=_environment(step, job), **streams) as child:
                while True:
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(min(0.2, max(0, deadline - time.monotonic())))
                    for line in reader.read().decode(errors="replace").splitlines():
                        job.report(f"  {job.key} | {line}")
                        last = line.strip()[:300] or last
                    if (code := child.returncode) is not None or time.monotonic() >= deadline:
                        break
                    if job.cancelled.is_set():
                        raise KeyboardInterrupt
        except (OSError, ValueError) as error:
            raise RelayError(f"cannot run {argv[0]}: {getattr(error, 'strerror', error)}") from None
        if is_captured:
            os.fsync(result.fileno())
    return (code if code is None or code >= 0 else 128 - code), last


def _environment(step: Command, job: Job) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if step.env is None or is_among(name, BASIC_VARIABLES)}
    for name, given in (step.env or {}).items():
        value = templates.look_up(job.values, given.parts) if isinstance(given, Source) else given
        env[name] = value if isinstance(value, str) else json.dumps(value)
    return env | {"RELAY_RUN_DIR": str(job.run_dir)}
