"""RSpec, Minitest and test-unit: load `ruby_hook.rb` into them, and read what it notes."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from relay_cli.ecosystems.folders import text_of
from relay_cli.ecosystems.protocol import Package
from relay_cli.runners import builds
from relay_cli.runners.places import from_root
from relay_cli.runners.protocol import Case, CheckRun, RunnerReport, Status, cause_of, message_of, told_apart

ecosystem = "ruby"

_STATUSES: dict[str, Status] = {"passed": "passed", "skipped": "skipped"}
_OBSTACLES = (
    (
        r"Bundler::(GemNotFound|GitError)|^Could not find .* in (locally installed gems|any of the)"
        r"|^bundler: command not found|Run `bundle install` to install|is not currently included in the bundle",
        "a gem that it needs is not installed",
        "Install the dependencies with `bundle install`",
    ),
    (r"Your Ruby version is \S+, but your Gemfile", "the Gemfile asks for another Ruby", "Install that version"),
)


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    hook = run.reports / "relay_hook.rb"
    if re.search(r"\s", str(hook)):  # RUBYOPT has no quoting
        return run
    builds.begin(run, packages)
    shutil.copyfile(Path(__file__).with_name("ruby_hook.rb"), hook)
    options = f"{run.env.get('RUBYOPT', '')} -r{hook}".strip()
    return replace(run, env={**run.env, "RUBYOPT": options, "RELAY_RUBY_REPORTS": str(run.reports)})


def read(run: CheckRun, packages: Sequence[Package], output: str) -> RunnerReport:
    notes = sorted(run.reports.glob("ruby-*"))
    cases = told_apart(_cases(run, notes)) if notes else None
    return builds.conclude(run, packages, output, cases, _OBSTACLES)


def _cases(run: CheckRun, notes: Sequence[Path]) -> Iterator[Case]:
    fields = "".join(map(text_of, notes)).split("\0")
    for path, title, said, message in zip(*(fields[start::4] for start in range(4)), strict=False):
        file, status = from_root(run.checkout, Path(path)), _STATUSES.get(said, "failed")
        title = re.sub(r"(?<=:)0x[0-9a-f]{8,}", "", title)  # RSpec may describe an example by an object's address
        name = ": ".join(filter(None, (file, title))) or "outside any example"
        cause = "ran" if status != "failed" else cause_of(message) if title else "not loaded"
        yield Case(name, status, cause, file, message=message_of(message))
