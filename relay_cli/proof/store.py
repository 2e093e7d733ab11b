"""What Relay keeps of a repository's proofs: results and logs by request, and what people have said."""

import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from pydantic import Field

from relay_cli.config.models import Record
from relay_cli.proof.model import Report, digest
from relay_cli.proof.observations import Observation
from relay_cli.proof.reasons import Explanation
from relay_cli.store import locks, paths, records
from relay_cli.text import Progress

REQUESTS_KEPT = 20


class Memory(Record):
    """`memory.json`."""

    explanations: dict[str, Explanation] = Field(default_factory=dict)
    allows_network: bool = False


class Unwell(Record):
    """The tests that fail or are skipped on the sound code. If that changes, the machine has."""

    only: list[str] | None
    tests: list[str]


class Results(Record):
    """`KEY/results.json`."""

    report: Report | None = None
    tree: str = ""
    steps: dict[str, list[Observation]] = Field(default_factory=dict)  # those that need not be taken again
    unsettled: list[str] = Field(default_factory=list)  # those that gave no result, and wait for the others
    unwell: list[Unwell] = Field(default_factory=list)


class Store:
    def __init__(self, repo: Path) -> None:
        self.folder = paths.proofs() / digest(str(repo))[:16]

    def memory(self) -> Memory:
        return records.read(self.folder / "memory.json", Memory) or Memory()

    def remembering(self) -> AbstractContextManager[Memory]:
        return records.update(self.folder / "memory.json", Memory, Memory())

    def results(self, key: str) -> Results:
        with suppress(records.Damaged):  # they can be made again
            return records.read(self.folder / key / "results.json", Results) or Results()
        return Results()

    def latest(self, start: str) -> Results:
        """The newest results that have a report, and whose key starts so."""
        files = sorted(self.folder.glob(f"{start}*/results.json"), key=lambda path: -path.stat().st_mtime_ns)
        return next((found for path in files if (found := self.results(path.parent.name)).report), Results())

    def keep(self, key: str, results: Results) -> None:
        records.write(self.folder / key / "results.json", results)

    @contextmanager
    def alone(self, key: str, report: Progress) -> Iterator[Path]:
        """Wait until no other proof of the repository is running. Yields the folder for a request's logs."""
        lock = self.folder / ".running.lock"
        if locks.is_held(lock):
            report("Waiting for another proof in this repository to finish")
        with locks.locked(lock):
            others = (path for path in self.folder.iterdir() if path.is_dir() and path.name != key)
            for old in sorted(others, key=lambda path: -path.stat().st_mtime)[REQUESTS_KEPT - 1 :]:
                shutil.rmtree(old, ignore_errors=True)
            yield paths.make_dir(self.folder / key)
