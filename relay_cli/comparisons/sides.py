"""The two checkouts of a comparison, and running a command or visiting a page in each."""

import hashlib
import json
import shlex
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from relay_cli.apps import detection, starting
from relay_cli.checkouts import commands, consent, layout, mirrors, warm
from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.confinement import Confinement
from relay_cli.checkouts.consent import Confirm
from relay_cli.checkouts.isolated import CheckoutPlan, Isolated
from relay_cli.checkouts.layout import in_folder
from relay_cli.checkouts.scratch import Blueprint, Isolation
from relay_cli.comparisons import differences
from relay_cli.comparisons.model import Comparison, SideResult
from relay_cli.config.repo import RepoConfig
from relay_cli.errors import RelayError
from relay_cli.sandboxes import refusals
from relay_cli.store import paths
from relay_cli.text import Progress, silent

TIMEOUT = 300
_SET_UP_NEWS = ("Making a clean", "Waiting for", "Setting up", "warning")


@dataclass(frozen=True)
class ComparisonRequest:
    checkout: Checkout  # the work's own; the sides get no more access than it has
    base: str  # a commit
    tree: str  # the work
    config: RepoConfig
    trunk: str
    has_network: bool
    pictures: Path  # where screenshots are kept
    report: Progress
    confirm: Confirm = consent.nobody_to_ask


@dataclass(frozen=True)
class CommandOrPage:
    """What to do on each side: run a shell command, or visit a page."""

    command: str | None = None
    page: str | None = None
    folder: str = ""  # where in the checkout the command runs
    stdin: bytes = b""
    variables: Mapping[str, str] = field(default_factory=dict)
    timeout: float = TIMEOUT


class Side:
    def __init__(self, request: ComparisonRequest, place: Isolated, revision: str) -> None:
        self._request, self._place, self._revision = request, place, revision
        self._layout = layout.of_tree(request.checkout.repo, revision)

    def run(self, wanted: CommandOrPage) -> SideResult:
        """Undo what the last run did, and make this one."""
        self._place.show(self._revision, {})
        if wanted.page:
            return self._visit(wanted.page, wanted)
        command = in_folder(wanted.folder, f"{{ {wanted.command}\n}}") if wanted.folder else wanted.command or ""
        if wanted.stdin:
            mirrors.write(self._place.root, {"input": wanted.stdin})
            command = f"exec < {shlex.quote(str(self._place.root / 'input'))}; {command}"
        return self._execute(command, wanted)

    def _execute(self, command: str, wanted: CommandOrPage) -> SideResult:
        checkout, log = self._place.checkout, self._place.notes.with_name("run.log")
        env = starting.environment(checkout, self._layout) | dict(wanted.variables)
        log.unlink(missing_ok=True)
        transcriber = differences.Transcriber()
        ran = commands.run(checkout, command, env, log, wanted.timeout, silent, transcriber)
        if not self._request.has_network and not ran.passed and (lines := refusals.servers(ran.output)):
            self._request.report(f"warning: only a server that the command starts can be reached: {lines[0]}")
        output = differences.without_tests_time(self._neutral(ran.output + transcriber.rest()))
        if "\n[Relay left out " in output:
            self._request.report("warning: the output is so long that its middle is not compared")
        started = differences.has_started(ran.code, output)
        return SideResult(exit_code=ran.code, output=output, seconds=ran.seconds, started=started)

    def _neutral(self, output: str) -> str:
        checkout, port = self._place.checkout, self._place.checkout.variables["RELAY_PORT"] or ""
        return differences.without_own_names(output, checkout.folder, self._place.root.parent, port)

    def _visit(self, page: str, wanted: CommandOrPage) -> SideResult:
        """The server, the request and the browser are one command, as each command has a network of its own."""
        if (app := detection.find(self._request.checkout.repo, self._revision, self._request.config.app)) is None:
            return SideResult(exit_code=127, output="There is no application here.", seconds=0, started=False)
        data = Path(tempfile.mkdtemp(dir=self._place.root, prefix="visit-"))
        visit = [sys.executable, "-I", "-m", "relay_cli.apps.visit", starting.script(app, data), page, str(data)]
        outcome = self._execute(shlex.join(visit), wanted)
        outcome.output = outcome.output.replace(data.name, "visit")
        if not outcome.passed:
            return outcome
        seen = json.loads(_read(data / "page.json"))
        if seen["problem"]:
            self._request.report(f"warning: no screenshot, and no script of the page ran: {seen['problem']}")
        else:
            image = _read(data / "page.png")
            kept = paths.make_dir(self._request.pictures) / f"{hashlib.sha256(image).hexdigest()[:16]}.png"
            kept.write_bytes(image)
            outcome.picture = str(kept)
        outcome.status, outcome.output = seen["status"], self._neutral(seen["text"]).replace(data.name, "visit")
        return outcome


def _read(path: Path) -> bytes:
    if path.resolve() != path or not path.is_file():
        raise RelayError(f"the application removed or replaced {path.name}, in which Relay notes what it saw")
    return path.read_bytes()


class Sides:
    """Both checkouts. Each is made ready when it is first needed."""

    def __init__(self, request: ComparisonRequest, stack: ExitStack) -> None:
        self._cancelled = threading.Event()
        self._request, self._stack = request, stack
        self._like = replace(request.checkout, is_cancelled=self._cancelled.is_set)
        self._confinement = Confinement(self._like, Isolation.of(self._like, request.config, request.has_network))
        self._opened: dict[int, Side] = {}
        if not self._confinement.confines_writes:
            request.report(f"warning: this system cannot stop {self._confinement.gap}")

    def compare(self, wanted: CommandOrPage) -> Comparison:
        """Run it on both sides, and once more if they differ, to see what varies by itself."""
        sides = [self._side(0, self._request.base), self._side(1, self._request.tree)]
        runs = [self._run_each(sides, wanted)]
        if not differences.are_alike(*runs[0]) and all(run.exit_code is not None for run in runs[0]):
            runs.append(self._run_each(sides, wanted))
        return differences.judge([run[0] for run in runs], [run[1] for run in runs])

    def after(self, wanted: CommandOrPage) -> SideResult:
        """Run it on the work alone."""
        return self._side(1, self._request.tree).run(wanted)

    def _run_each(self, sides: Sequence[Side], wanted: CommandOrPage) -> list[SideResult]:
        are_apart = self._confinement.has_private_network and not self._confinement.opened
        with ThreadPoolExecutor(2 if are_apart else 1) as pool:
            try:
                return list(pool.map(lambda side: side.run(wanted), sides))
            except BaseException:  # such as Ctrl-C, which only this thread gets
                self._cancelled.set()
                raise

    def _side(self, number: int, revision: str) -> Side:
        if number not in self._opened:
            request = self._request
            log = paths.comparisons() / f"setup-{number}.log"
            config, news = request.config.worktree, self._report_news
            source = Blueprint(self._like, revision, config, request.trunk, log, news, request.confirm, borrows=True)
            place = self._stack.enter_context(warm.checkout(CheckoutPlan(source, self._confinement), number))
            if place.unready and place.unready.needs_consent:
                request.report(f"warning: skipped {place.unready.reason}; a person can allow them with --yes")
            elif place.unready:
                request.report(f"warning: set-up stopped: {place.unready.reason}. Its log is {log}")
            self._opened[number] = Side(request, place, revision)
        return self._opened[number]

    def _report_news(self, line: str) -> None:
        if line.startswith(_SET_UP_NEWS):
            self._request.report(line)


@contextmanager
def opened(request: ComparisonRequest) -> Iterator[Sides]:
    """Yield the sides. Call `compare` before `after` or not at all, since every process must lock them in one order."""
    with ExitStack() as stack:
        yield Sides(request, stack)
