"""The run log: one record a run, in `runs/<run id>/run.json`, joined into trees by `parent_run_id`."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from relay_cli.config.models import Record
from relay_cli.errors import Declined, RelayError, Waiting
from relay_cli.runs.outlines import RunOutline
from relay_cli.store import clock, files, locks, paths, records

TRACEBACK = "traceback.log"


class Run(Record):
    run_id: str
    workflow_id: str  # shared by a whole tree; the root's own id unless it was given one
    parent_run_id: str | None = None
    name: str
    kind: str  # "agent", or what the parent of such runs calls itself
    agent: str | None = None
    project: str | None = None
    model: str | None = None  # as Relay asked for it
    conversation: str | None = None
    status: str = "running"  # then ok, failed, declined, waiting or interrupted
    error: str | None = None
    started: str
    ended: str | None = None
    seconds: float = 0
    input_tokens: int = 0  # this run's own: a parent does not repeat its children's
    output_tokens: int = 0
    cost_usd: float | None = None
    usage_reported: bool = False
    is_relayed: bool = False  # of a flow's ask step: an agent gave the answers
    outline: RunOutline | None = None  # of a flow or a graph, steps still to come included
    folder: str | None = None  # a flow's

    @property
    def is_usage_unknown(self) -> bool:
        """Whether an agent ran and never said what it used, so that the counts of zero mean nothing."""
        return self.kind == "agent" and not (self.usage_reported or self.input_tokens)


def folder(run_id: str) -> Path:
    return paths.runs() / run_id


def new_id() -> str:
    """Return a new run id. Ids sort by time, to the microsecond."""
    now = time.time()
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{int(now % 1 * 1e6):05x}{os.urandom(2).hex()}"


@contextmanager
def span(
    name: str,
    kind: str,
    workflow_id: str | None = None,
    parent_run_id: str | None = None,
    agent: str | None = None,
    run_id: str | None = None,
    **details: Any,
) -> Iterator[Run]:
    """Log the block as a run, or as more of the run `run_id`. It is `ok` unless the block raises or says otherwise."""
    earlier = load(run_id) if run_id else None
    run_id = run_id or new_id()
    parent = load(parent_run_id) if parent_run_id and not workflow_id else None
    run = Run(
        run_id=run_id,
        workflow_id=workflow_id or (parent.workflow_id if parent else run_id),
        parent_run_id=parent_run_id,
        name=name,
        kind=kind,
        agent=agent,
        started=earlier.started if earlier else clock.stamp(),
        seconds=earlier.seconds if earlier else 0,
        **details,
    )
    began = time.monotonic()
    with locks.locked(folder(run_id) / ".lock"):
        save(run)
        try:
            yield run
        except Waiting:
            run.status = "waiting"
            raise
        except RelayError as error:
            run.status, run.error = "declined" if isinstance(error, Declined) else "failed", str(error)
            raise
        except Exception as error:
            run.status, run.error = "failed", f"{type(error).__name__}: {error}".removesuffix(": ")
            _keep_traceback(run_id, error)
            raise
        except BaseException:
            run.status = "interrupted"
            raise
        finally:
            if run.status == "running":
                run.status = "ok"
            run.ended, run.seconds = clock.stamp(), round(run.seconds + time.monotonic() - began, 3)
            if _needs_person(run) or kind == "flow":
                _index_waiting(run_id)
            save(run)


def _keep_traceback(run_id: str, error: Exception) -> None:
    import traceback

    with suppress(RelayError, OSError):  # a full disk must not hide the error itself
        files.write_text(folder(run_id) / TRACEBACK, "".join(traceback.format_exception(error)))


def save(run: Run) -> None:
    records.write(folder(run.run_id) / "run.json", run)


def load(run_id: str) -> Run | None:
    """Read a run. Its status is `interrupted` if its process died before it could say how it ended."""
    run = records.read(folder(run_id) / "run.json", Run)
    if run and run.status == "running" and not locks.is_held(folder(run_id) / ".lock"):
        run = records.read(folder(run_id) / "run.json", Run)  # it may have ended between the two looks
        if run and run.status == "running":
            run.status = "interrupted"
    return run


def find(prefix: str) -> Run | None:
    """Return the run with this id, or the only one whose id starts with it, leaving out that one's own steps."""
    names = files.names_in(paths.runs()) if prefix else []
    matches = {name: run for name in names if name.startswith(prefix) and (run := load(name))}
    tops = [run for run in matches.values() if run.parent_run_id not in matches]
    return tops[0] if len(tops) == 1 else None


def load_all() -> tuple[list[Run], list[str]]:
    """Return every run by the second it started, and a warning for each record that is damaged."""
    runs, damaged = records.read_each(files.names_in(paths.runs()), load)
    return [run for run in runs if run], damaged


def waiting() -> list[Run]:
    """Return the runs that wait for a person, oldest first. A failed flow does until a later run of it has ended."""
    if not paths.waiting_runs().exists():
        with suppress(RelayError, OSError):  # a home that cannot be written is still listed, only more slowly
            _index_waiting()
    return _still_waiting(_may_be_waiting())


def _still_waiting(runs: list[Run]) -> list[Run]:
    newest = {(run.name, run.folder and os.path.dirname(run.folder)): run.run_id for run in runs if run.kind == "flow"}
    return [run for run in runs if run.status == "waiting" or (_needs_person(run) and run.run_id in newest.values())]


def questions(run: Run) -> list[dict[str, Any]]:
    """Return what a waiting flow asks: for each step, its questions and a mark of this one asking."""
    paths = sorted(Path(run.folder, "logs").glob("*.asks")) if run.folder else []
    return [asked for path in paths if (asked := records.read_json(path))]


def _needs_person(run: Run) -> bool:
    """Whether a run waits, or is a flow that failed in the last week."""
    has_failed = (
        run.kind == "flow" and run.status == "failed" and (run.ended or "") > clock.stamp(time.time() - 7 * 86400)
    )
    return run.status == "waiting" or has_failed


def _may_be_waiting() -> list[Run]:
    """Read the runs that the index names. With no index, read them all."""
    if (index := files.read_text(paths.waiting_runs())) is None:
        return load_all()[0]
    return [run for run in records.read_each(index.split(), load)[0] if run]  # `relay runs` names a damaged one


def _index_waiting(*run_ids: str) -> None:
    """Add runs to the index, and drop those that have ended. The index spares `relay status` reading every run."""
    with locks.locked(paths.lock_file("waiting-runs")):
        runs = _may_be_waiting()
        kept = {run.run_id for run in (*_still_waiting(runs), *(run for run in runs if run.status == "running"))}
        files.write_text(paths.waiting_runs(), "".join(f"{name}\n" for name in sorted({*kept, *run_ids})))
