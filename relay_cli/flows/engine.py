"""Walk a flow from its start. A step that the journal has, unchanged, is replayed, so resuming is walking again."""

import hashlib
import json
import os
import shutil
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from relay_cli.errors import Declined, RelayError, Waiting
from relay_cli.flows import asking, deliveries, prompts, routing, scripts, templates
from relay_cli.flows.definition import Flow, Scope
from relay_cli.flows.kinds import (
    ABORT,
    CONTINUE,
    Ask,
    CommandStep,
    Deliver,
    FlowStep,
    Loop,
    Parallel,
    Prompt,
    TerminalStep,
)
from relay_cli.flows.routing import Ending
from relay_cli.flows.work import Done, StepJob
from relay_cli.runs import log
from relay_cli.store import logs
from relay_cli.text import Progress


class Ended(Exception):
    """A terminal step was reached."""

    def __init__(self, step: TerminalStep) -> None:
        self.step = step


@dataclass(frozen=True)
class _Walk:
    """Where in the flow a walk is."""

    scope: Scope
    ended: dict[str, Ending] = field(default_factory=dict)
    prefix: str = ""  # of its steps' keys
    lineage: str = ""  # what came before it
    is_caught: bool = False  # an abort here is dealt with further out, so it is as final as any other ending


class Engine:
    def __init__(
        self,
        flow: Flow,
        root: log.Run,
        start_dir: Path,
        run_dir: Path,
        given: dict[str, Any],
        answers: dict[str, Any],
        jobs: int,
        report: Progress,
    ) -> None:
        self.values: dict[str, Any] = {"input": given}
        self.steps: dict[str, str] = {}  # each step's status
        self._flow, self._root, self._answers, self._jobs, self._report = flow, root, answers, jobs, report
        self._start_dir, self._dir, self._cancelled = start_dir, run_dir, threading.Event()
        self._journal: dict[str, dict[str, Any]] = {}
        self._writers: dict[str, str] = {}  # for each handoff, the stamp of the execution that wrote it
        self._causes: dict[str, type[RelayError]] = {}
        for entry in logs.read(run_dir / "journal.jsonl"):
            self._journal[entry["key"]] = self._journal[entry["key"]] | entry if "placed" in entry else entry
            if entry.get("is_dropped"):
                del self._journal[entry["key"]]

    def forget_from(self, name: str) -> None:
        """Drop the results of a step and of those after it, so that they run again."""
        scope = self._flow.scope
        later = scope.order[scope.order.index(name) :]
        beside = {other for other, fan in scope.fans.items() if fan == scope.fans.get(name) and other != name}
        again = {other for other in later if other not in beside or scope.follows(other, name)}
        again |= {branch for branch, fan in scope.fans.items() if fan == name}
        for key in [key for key in self._journal if key.partition("[")[0] in again]:
            logs.append(self._dir / "journal.jsonl", {"key": key, "is_dropped": True})
            del self._journal[key]

    def run(self) -> None:
        for file in (self._dir / "handoffs").glob("*.json"):  # the replay writes back those that still hold
            file.unlink()
        try:
            failure = self._walk(_Walk(self._flow.scope))
        finally:
            if self._answers:
                self._report(f"warning: --answer {', '.join(self._answers)}: not asked for this time, and not kept")
        if failure:
            raise next(iter(self._causes.values()), RelayError)(failure, f"relay resume {self._root.run_id}")

    def _walk(self, place: _Walk) -> str | None:
        """Run or replay the steps in order. Returns what aborted the walk, if anything did."""
        for name in place.scope.order:
            if name not in place.scope.fans and (end := self._visit(place, name)).then == ABORT:
                return end.error
        return None

    def _visit(self, place: _Walk, name: str) -> Ending:
        scope, key = place.scope, place.prefix + name
        step, before = (
            scope.steps[name],
            [place.ended[other].stamp for other in scope.before(name) if other in place.ended],
        )
        lineage = _hash(place.lineage, sorted(filter(None, before)))
        if end := routing.skipped(scope, name, place.ended):
            self._report(f"- {key}: skipped")
            for branch in step.branches if isinstance(step, Parallel) else ():
                place.ended[branch], self.steps[branch] = end, end.status
        elif isinstance(step, TerminalStep):
            with log.span(key, step.kind, self._root.workflow_id, self._root.run_id) as span:
                self.steps[key] = "succeeded"
                if step.exit_code:
                    span.status, span.error = "failed", step.message or f"exit code {step.exit_code}"
            raise Ended(step)
        elif isinstance(step, Parallel | Loop):
            inner = replace(place, is_caught=place.is_caught or step.on_fail != ABORT)
            end = self._group(step, inner, lineage)
        else:
            end = self._leaf(step, key, lineage, place.is_caught)
        place.ended[name], self.steps[key] = end, end.status
        return end

    def _group(self, step: Parallel | Loop, place: _Walk, lineage: str) -> Ending:
        with log.span(step.id, step.kind, self._root.workflow_id, self._root.run_id) as span:
            try:
                end = self._fan_out(step, place) if isinstance(step, Parallel) else self._repeat(step, place, lineage)
            except Ended as ended:  # which is no failure of this step's
                self.steps[step.id], terminal = "succeeded", ended
            else:
                span.status, span.error = "failed" if end.error else "ok", end.error
                return end
        raise terminal

    def _fan_out(self, step: Parallel, place: _Walk) -> Ending:
        """Run a parallel step's branches. A failure lets the other branches finish, so that their work is kept."""
        futures: dict[str, Future[Ending]] = {}

        def branch(name: str) -> Ending:
            for other in place.scope.before(name):
                if other in step.branches:  # it was submitted earlier, so waiting for it cannot deadlock
                    futures[other].result()
            try:
                return self._visit(place, name)
            except KeyboardInterrupt:  # at a question, Ctrl-C is a key that only this thread sees
                self._cancelled.set()
                raise

        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                for name in place.scope.order:
                    if place.scope.fans.get(name) == step.id:
                        futures[name] = pool.submit(branch, name)
                for future in futures.values():
                    future.exception()
            except BaseException:
                self._cancelled.set()
                pool.shutdown(cancel_futures=True)
                raise
        ends = [future.result() for future in futures.values()]
        stamp = _hash([end.stamp for end in ends])
        if errors := [str(end.error) for end in ends if end.then == ABORT]:
            return Ending("failed", step.on_fail, stamp, "; ".join(errors))
        is_complete = all(end.status != "failed" for end in ends)
        return Ending("succeeded", (is_complete and step.on_all_complete) or CONTINUE, stamp)

    def _repeat(self, step: Loop, place: _Walk, lineage: str) -> Ending:
        missing = ""
        for number in range(1, step.max_iterations + 1):
            this = _Walk(place.scope.bodies[step.id], {}, f"{step.id}[{number}].", lineage, place.is_caught)
            failure = self._walk(this)
            lineage = _hash(lineage, [end.stamp for end in this.ended.values()])
            if failure:
                return routing.ending(step, lineage, failure)
            try:
                if all(
                    templates.look_up(self.values, [*step.until.parts, *path.split(".")]) == wanted
                    for path, wanted in step.until.when.items()
                ):
                    return routing.ending(step, lineage, None)
                missing = ""
            except RelayError as error:  # a later round may write it
                missing = f": {error.message}"
        problem = f"step {step.id} failed: until did not hold within max_iterations ({step.max_iterations}){missing}"
        self._report(f"✗ {problem}")
        return routing.ending(step, lineage, problem)

    def _leaf(self, step: FlowStep, key: str, lineage: str, is_caught: bool) -> Ending:
        fingerprint, entry = _hash(lineage, self._identity(step)), self._journal.get(key)
        end = entry and routing.ending(step, entry["stamp"], entry["error"], entry["code"])
        # In a loop's body, or with several writers, a step can read a handoff from outside its lineage.
        artifacts = (f"artifact {name}" for name in templates.artifacts_in(templates.source(self._flow, step)))
        read = {name: self._writers.get(name) for name in (*step.reads(), *artifacts)}
        is_same = entry and entry["fingerprint"] == fingerprint and entry.get("read", read) == read
        if entry and end and is_same and (is_caught or end.then != ABORT):
            self._report(f"✓ {key}: kept from before")
        else:
            if entry and not entry["error"]:
                self._report(f"{key} runs again, because it or a step before it has changed")
            entry = {
                "key": key,
                "fingerprint": fingerprint,
                "read": read,
                "stamp": os.urandom(8).hex(),
                **asdict(self._execute(step, key, fingerprint)),
            }
            logs.append(self._dir / "journal.jsonl", entry)
            end = routing.ending(step, entry["stamp"], entry["error"], entry["code"])
        self._write_outputs(step, entry)
        if end.then != ABORT:
            self._causes.pop(key, None)
        return replace(end, error=end.error and f"step {key} failed: {end.error}")

    def _execute(self, step: FlowStep, key: str, fingerprint: str) -> Done:
        if self._cancelled.is_set():
            raise KeyboardInterrupt
        self._report(f"▶ {key}")
        began = time.monotonic()
        with log.span(key, step.kind, self._root.workflow_id, self._root.run_id) as span:
            job = StepJob(
                self._flow,
                key,
                self.values,
                self._start_dir,
                self._dir,
                span,
                self._report,
                self._cancelled,
                fingerprint,
            )
            try:
                done = self._do(step, job)
            except (Waiting, Declined):
                raise
            except RelayError as error:
                done, self._causes[key] = Done(has_output=False, error=error.message), type(error)
            failure = routing.ending(step, "", done.error, done.code).error
            span.status, span.error = "failed" if failure else "ok", failure
        tokens = f", {done.input_tokens:,} tokens in, {done.output_tokens:,} out" if done.input_tokens else ""
        self._report(f"{'✗' if failure else '✓'} {key}: {failure or 'done'} ({time.monotonic() - began:.1f} s{tokens})")
        return done

    def _do(self, step: FlowStep, job: StepJob) -> Done:
        if isinstance(step, CommandStep):
            return scripts.run(step, job)
        if isinstance(step, Prompt):
            return prompts.run(step, job)
        if isinstance(step, Ask):
            return asking.run(step, job, self._answers)
        assert isinstance(step, Deliver)
        return deliveries.run(step, job)

    def _write_outputs(self, step: FlowStep, entry: dict[str, Any]) -> None:
        """Write a finished step's handoff and artifact.

        This comes after the journal, so that a step which is killed and runs again never meets its own output.
        """
        if not entry["has_output"]:
            return
        if handoff := step.writes():
            self.values[handoff], self._writers[handoff] = entry["handoff"], entry["stamp"]
            (self._dir / "handoffs" / f"{handoff}.json").write_text(json.dumps(entry["handoff"], indent=2) + "\n")
        if artifact := step.artifact():
            self._writers[f"artifact {artifact}"] = entry["stamp"]
        if artifact and not entry.get("placed"):
            (self._dir / artifact).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._dir / "logs" / f"{entry['key']}.out", self._dir / artifact)
            logs.append(self._dir / "journal.jsonl", {"key": entry["key"], "placed": True})  # later steps may edit it

    def _identity(self, step: FlowStep) -> list[Any]:
        """Return all that a step's result depends on, apart from the steps before it."""
        text = templates.source(self._flow, step) if isinstance(step, Prompt) else None
        return [step.kind, step.model_dump(exclude_defaults=True), text]


def _hash(*parts: Any) -> str:
    def schema(model: type[BaseModel]) -> Any:
        return model.model_json_schema()

    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=schema).encode()).hexdigest()[:20]
