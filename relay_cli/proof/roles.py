"""Tell by its path whether a file is a test, source code, or neither. No I/O."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from relay_cli.checks import planning

_TEST_FOLDERS = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__mocks__|__snapshots__|__fixtures__|testdata|test[-_]data|e2e|t)/", re.IGNORECASE
)
_TEST_NAME = re.compile(
    r"(^|/)(test[-_][^/]*|tests?|[^/]*[-_.](tests?|spec|test-d|tst))\.\w+$|(^|/)\w+(Tests?|Spec)\.(java|kt|cs|swift|php|scala)$"
)
_SUPPORT_NAME = re.compile(r"(^|/)(conftest\.py|[^/]*\.(snap|golden)|(jest|vitest)\.setup\.\w+|setupTests\.\w+)$")
_SUPPORT_FOLDERS = re.compile(r"(^|/)(_*fixtures?_*|support|helpers?|utils?|__mocks__|testdata|data)/")
_RUNNER_SETTINGS = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(jest|vitest)\.(config|workspace)\.\w+|\.mocharc\.\w+|bunfig\.toml)$"
)
_NOT_SHIPPED = re.compile(
    r"(^|/)(docs?|examples?|samples?|demos?|bench(es|marks?)?|fuzz|vendor|third_party|node_modules|\.[^/]+)/"
    r"|(^|/)(setup\.py|\.[^/]+|[^/]*\.config\.\w+|[^/]*\.d\.[cm]?ts|[^/]*\.min\.js|[^/]*_pb2\.py|[^/]*\.pb\.go)$"
)


@dataclass(frozen=True)
class Roles:
    named: Sequence[str] = ()  # `[proof] tests`
    scripts: Collection[str] = ()  # the files that the checks' commands name

    def is_test(self, path: str) -> bool:
        """Whether a file holds tests, their fixtures, or their runner's settings."""
        by_convention = _TEST_FOLDERS.search(path) or _SUPPORT_NAME.search(path) or _RUNNER_SETTINGS.search(path)
        return bool(by_convention) or self.holds_tests(path) or (path in self.scripts and not self._is_code(path))

    def holds_tests(self, path: str) -> bool:
        """Whether a runner would take the file's tests from it, so that it can be run alone or left out."""
        if self.named and planning.matches(self.named, [path]):
            return self._is_code(path) and not _SUPPORT_NAME.search(path)
        if not self._is_code(path) or _SUPPORT_NAME.search(path):
            return False
        # Mocha and node:test take every file in a test folder.
        is_any_name = _TEST_FOLDERS.search(path) and PurePosixPath(path).suffix.endswith(("js", "ts", "sx"))
        return bool(_TEST_NAME.search(path) or (is_any_name and not _SUPPORT_FOLDERS.search(path)))

    def is_source(self, path: str) -> bool:
        return self._is_code(path) and not self.is_test(path) and not _NOT_SHIPPED.search(path)

    def _is_code(self, path: str) -> bool:
        return bool(planning.source_files([path])) or (
            path.endswith((".sh", ".bash", ".pl", ".lua")) and path not in self.scripts
        )
