"""Script and branch steps."""

import json
import os
import subprocess
import time
from contextlib import closing, suppress
from typing import Any

from relay_cli.agents.protocol import BASIC_VARIABLES, is_among
from relay_cli.errors import RelayError
from relay_cli.flows import templates, work
from relay_cli.flows.kinds import CommandStep, FromValue, Output, ScriptStep
from relay_cli.flows.work import Done, StepJob
from relay_cli.store import files, outputs
from relay_cli.store.processes import chunks, tethered
from relay_cli.text import plain

OUTPUT_LIMIT = 100 << 20  # bytes of a handoff or an artifact
RESULT_KEPT = 20_000  # bytes from the end of each stream


def run(step: CommandStep, job: StepJob) -> Done:
    output, retries = (step.output, step.max_retries) if isinstance(step, ScriptStep) else (Output(), 0)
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


def _handoff(job: StepJob, output: Output, code: int) -> Any:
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


def _once(step: CommandStep, job: StepJob, is_captured: bool) -> tuple[int | None, str]:
    """Run the command once. Returns its exit code, or None after a timeout, and the last line that was shown."""
    argv = ["/bin/sh", "-c", step.run] if isinstance(step.run, str) else step.run
    deadline = time.monotonic() + step.timeout_ms / 1000 if step.timeout_ms else float("inf")
    log, ending = job.result_file.with_suffix(".log"), b""
    log.unlink(missing_ok=True)

    def may_go_on() -> bool:
        if job.cancelled.is_set():
            raise KeyboardInterrupt
        return time.monotonic() < deadline and job.result_file.stat().st_size <= OUTPUT_LIMIT

    echo = outputs.Echo(lambda line: job.report(f"  {job.key} | {line}"), log, is_for_agent=False)
    with closing(outputs.Log(log)) as kept, closing(echo), job.result_file.open("wb") as result:
        stdout, stderr = (result, subprocess.PIPE) if is_captured else (subprocess.PIPE, subprocess.STDOUT)
        streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
        try:
            with tethered(argv, cwd=job.folder(step.cwd), env=_environment(step, job), **streams) as child:
                child.stdout = child.stdout or child.stderr  # the one that is shown
                for chunk in chunks(child, may_go_on):
                    kept.write(chunk)
                    echo.write(chunk)
                    ending = (ending + chunk)[-RESULT_KEPT:]
                code = child.poll()
        except (OSError, ValueError) as error:
            raise RelayError(f"cannot run {argv[0]}: {getattr(error, 'strerror', error)}") from None
        if job.result_file.stat().st_size > OUTPUT_LIMIT:
            result.truncate(0)
            raise RelayError(f"its output is over {OUTPUT_LIMIT >> 20} MB: have it write a file, and print the path")
        if is_captured:
            os.fsync(result.fileno())
    last = ending.decode(errors="replace").strip().splitlines()[-1:]
    return (code if code is None or code >= 0 else 128 - code), "".join(last).strip()[:300]


def _environment(step: CommandStep, job: StepJob) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if step.env is None or is_among(name, BASIC_VARIABLES)}
    for name, given in (step.env or {}).items():
        value = templates.look_up(job.values, given.parts) if isinstance(given, FromValue) else given
        env[name] = value if isinstance(value, str) else json.dumps(value)
    return env | {"RELAY_RUN_DIR": str(job.run_dir)}
