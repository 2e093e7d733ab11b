"""Tell by its path whether a file is a test, source code, known to do nothing, or something else. No I/O."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from relay_cli.checks import planning
from relay_cli.ecosystems.protocol import SIDE_FOLDERS

Role = Literal["test", "source", "inert", "other"]

_TEST_FOLDERS = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__mocks__|__snapshots__|__fixtures__|testdata|test[-_]data|e2e|t)/"
    r"|(?-i:\.\w*Tests?/|(^|/)src/(\w+Test|testFixtures)/)",  # as .NET and Gradle name theirs
    re.IGNORECASE,
)
# These languages have no custom of keeping tests in `spec/` or `t/`.
_PACKAGE_NAMED_SPEC = re.compile(r"(?<=/)(specs?|t)/(?=.*\.(py|go|rs|java|kt)$)")
_TEST_NAME = re.compile(
    r"(^|/)(test[-_][^/]*|tests?|[^/]*[-_.](tests?|spec|test-d|tst))\.\w+$|(^|/)\w+(Tests?|Spec)\.(java|kt|cs|swift|php|scala)$"
    r"|(^|/)src/test/.*/(Test[A-Z]\w*|\w+(IT|TestCase))\.(java|kt)$|_unittest\.(c|cc|cpp)$|(^|/)spec/spec_\w+\.rb$"
)
_SURELY_TESTS = re.compile(r"(?i)^(specs?|e2e|t)/|(^|/)(tests?|__\w+__|testdata|test[-_]data)/|_test\.go$|\.(ba)?sh$")
_SUPPORT_NAME = re.compile(
    r"(^|/)(conftest\.py|[^/]*\.(snap|golden)|(jest|vitest)\.setup\.\w+|setupTests\.\w+|(test|spec)_helper\.rb)$"
)
_SUPPORT_FOLDERS = re.compile(r"(^|/)(_*fixtures?_*|support|helpers?|utils?|__mocks__|testdata|data)/")
_SHELL_SUPPORT = re.compile(r"(^|[/_-])(lib|common|helpers?|utils?|setup|teardown|env)\.(ba)?sh$")
_RUNNER_SETTINGS = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(jest|vitest)\.(config|workspace)\.\w+|\.mocharc\.\w+|bunfig\.toml)$"
    r"|(^|/)(\.rspec|phpunit(\.dist)?\.xml(\.dist)?)$"
)
_PROSE = r"\.(md|markdown|rst|adoc)"
_ABOUT = (
    r"(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUTORS|CONTRIBUTING|CHANGELOG|CHANGES|HISTORY|NEWS|SECURITY"
    rf"|CODE_OF_CONDUCT|CODEOWNERS|AGENTS|CLAUDE)([-_][A-Za-z0-9_-]+)?({_PROSE}|\.txt)?"
)
_SIDE_FOLDERS = re.compile(f"({'|'.join(SIDE_FOLDERS)}|performance|afl-fuzz(ers?|ing))/")
_INERT_AT_TOP = re.compile(
    rf"({_SIDE_FOLDERS.pattern}|changelog\.d/|newsfragments/|releasenotes/|LICENSES/).*|[^/]*{_PROSE}|(?i:{_ABOUT})"
    r"|Jenkinsfile|CITATION\.cff|(mkdocs|codecov|azure-pipelines|appveyor)\.ya?ml|renovate\.json5?|\.relay\.toml",
    re.DOTALL,
)
_INERT_NAME = re.compile(
    rf"{_ABOUT}|.*\.d\.[cm]?ts|.*\.pyi|py\.typed"
    r"|(uv|poetry|pdm|Pipfile|Cargo|yarn|bun|deno|Gemfile|composer|flake|pubspec|mix)\.lockb?|go\.(work\.)?sum"
    r"|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml"
    r"|\.(editorconfig|git(ignore|attributes|keep|-blame-ignore-revs)|mailmap|flake8|pylintrc|(eslint|prettier)ignore)"
    r"|\.(eslintrc|prettierrc|stylelintrc|markdownlint|golangci|gitlab-ci|travis|readthedocs|codecov)(\.\w+)?"
    r"|\.pre-commit-config\.yaml|(eslint|prettier|stylelint|commitlint)\.config\.\w+|biome\.jsonc?"
    r"|\.?(ruff|rustfmt|clippy)\.toml|\.?mypy\.ini|\.clang-(format|tidy)|\.bumpversion\.\w+|\.release-please-manifest\.json"
)
_TOOL_FOLDERS = re.compile(
    r"\.(github|gitlab|gitea|forgejo|circleci|buildkite|vscode|idea|devcontainer|husky|changeset)/"
)
_TEMPLATE_FOLDERS = re.compile(r"(^|/)_*(templates?|skeletons?|scaffolds?|prompts?)_*/")
_NOT_WRITTEN_BY_HAND = re.compile(r"(^|/)node_modules/|(\.min\.js|_pb2(_grpc)?\.py|\.pb\.go|(^|/)setup\.py)$")
_LEFT_OUT_OF_IDS = re.compile(
    r"(^|/)(docs?|examples?|samples?|demos?|bench(es|marks?)?|fuzz|vendor|third_party|node_modules|\.[^/]+)/"
    r"|(^|/)(setup\.py|\.[^/]+|[^/]*\.config\.\w+|[^/]*\.d\.[cm]?ts|[^/]*\.min\.js|[^/]*_pb2\.py|[^/]*\.pb\.go)$"
)


@dataclass(frozen=True)
class Roles:
    named: Sequence[str] = ()  # `[proof] tests`
    scripts: Collection[str] = ()  # the files that the checks' commands name
    corrected: Mapping[str, Role] = field(default_factory=dict)  # the files whose names mislead; see `misnamed`
    _matched: dict[str, bool] = field(default_factory=dict, init=False, repr=False, compare=False)

    def of(self, path: str) -> Role:
        if path in self.corrected:
            return self.corrected[path]
        if self.is_test(path):
            return "test"
        if self._is_inert(path):  # code may be imported from anywhere, so only an experiment can tell
            return "other" if _SIDE_FOLDERS.match(path) and self._is_code(path) else "inert"
        return "source" if self._is_code(path) and not _NOT_WRITTEN_BY_HAND.search(path) else "other"

    def is_test(self, path: str) -> bool:
        """Whether a file holds tests, their fixtures, or their runner's settings."""
        if _is_in_test_folder(path) or _SUPPORT_NAME.search(path) or _RUNNER_SETTINGS.search(path):
            return True
        return self._is_named(path) or self.holds_tests(path) or (path in self.scripts and not self._is_code(path))

    def holds_tests(self, path: str) -> bool:
        """Whether a runner would take the file's tests from it, so that it can be run alone or left out."""
        if path in self.corrected:
            return False
        is_script = path.endswith((".sh", ".bash", ".bats", ".t"))
        if not (is_script or self._is_code(path)) or _SUPPORT_NAME.search(path):
            return False
        if self._is_named(path) or _TEST_NAME.search(path) or path.endswith(".bats"):
            return True
        # Mocha, node:test, prove and a loop in a Makefile take every file in a test folder.
        is_any_name = path.endswith(("js", "ts", "sx")) or (is_script and not _SHELL_SUPPORT.search(path))
        return is_any_name and _is_in_test_folder(path) and not _SUPPORT_FOLDERS.search(path)

    def may_be_source(self, path: str) -> bool:
        """Whether a file passes for a test by a name that source code has too, such as `src/spec/` or `ab_test.py`."""
        is_certain = _SURELY_TESTS.search(path) or _SUPPORT_NAME.search(path) or _RUNNER_SETTINGS.search(path)
        return self._is_code(path) and self.is_test(path) and not (is_certain or self._is_named(path))

    def may_be_data(self, path: str) -> bool:
        """Whether a file passes for documentation only by where it lies, and code may read it."""
        is_about = re.fullmatch(rf"(?i){_ABOUT}|\.relay\.toml", path.rpartition("/")[2])
        return self.of(path) == "inert" and bool(_INERT_AT_TOP.fullmatch(path)) and not is_about

    def is_aside(self, path: str) -> bool:
        """Whether a file is code among the docs, examples or benchmarks."""
        return bool(_SIDE_FOLDERS.match(path)) and self.of(path) == "other" and self._is_code(path)

    def is_in_unproved_id(self, path: str) -> bool:
        """Whether an `unproved` doubt's id hashes this file. Users have put ids in commits, so this must not change."""
        is_left_out = _TEST_FOLDERS.search(path) or _LEFT_OUT_OF_IDS.search(path)
        return self._is_code(path) and not (is_left_out or path in self.corrected or self.is_test(path))

    def _is_inert(self, path: str) -> bool:
        if _INERT_AT_TOP.fullmatch(path):
            return True
        if _TOOL_FOLDERS.match(path):
            return not self._is_code(path)
        return bool(_INERT_NAME.fullmatch(path.rpartition("/")[2])) and not _TEMPLATE_FOLDERS.search(path)

    def _is_named(self, path: str) -> bool:
        if self.named and path not in self._matched:
            self._matched[path] = planning.matches(self.named, [path])
        return self._matched.get(path, False)

    def _is_code(self, path: str) -> bool:
        is_script = path.endswith((".sh", ".bash", ".pl", ".lua"))
        return planning.is_source(path) or (is_script and path not in self.scripts)


def _is_in_test_folder(path: str) -> bool:
    return bool(_TEST_FOLDERS.search(path) and _TEST_FOLDERS.search(_PACKAGE_NAMED_SPEC.sub("", path)))
