"""How a change's files are sorted, and the trees that mix its sides."""

import json

from relay_cli.proof import plans
from relay_cli.proof.versions import SOURCE_LIMIT
from tests.proof.reading import versions_of


def test_files_that_are_not_code_count_unless_they_only_moved_or_got_a_version(world):
    old = {"a/package.json": '{"version": "1"}', "Cargo.toml": '[dependencies.a]\nversion = "1"\n', "old.csv": "1\n"}
    old |= {"b/pyproject.toml": '[project]\nversion = "1"\n', "setup.py": 'setup(\n    version="1",\n)\n'}
    new = {path: text.replace("1", "2") for path, text in old.items()}
    versions = versions_of(world, old, new | {"old.csv": None, "new.csv": "1\n", "page.html": "Hi", "README.md": "Hi"})
    assert versions.others == ["Cargo.toml", "page.html"]
    assert not versions.changes_behaviour


def test_source_file_that_is_too_large_changes_behaviour(world):
    versions = versions_of(world, {}, {"a.py": "#" * (SOURCE_LIMIT + 1)})
    assert (versions.too_large, versions.sources, versions.changes_behaviour) == (["a.py"], {}, True)


def test_unproved_id_hashes_what_the_release_did(world):
    versions = versions_of(world, {"a.py": "x = 1\n"}, {"a.py": "x = 2\n", "shop/vendor/b.py": "y = 1\n", "a.sql": "a"})
    assert versions.about() == [f"a.py(expression_statement (assignment x = {number} ) )" for number in (1, 2)]


def test_unproved_id_of_a_change_that_the_release_passed_follows_its_content(world):
    first, second = (versions_of(world, {"a.html": "old"}, {"a.html": text}).about() for text in ("one", "two"))
    assert first != second


def test_tests_and_their_settings_cross_sides_and_code_does_not(world):
    def side(word):
        manifest = json.dumps({"main": word, "scripts": {"test": word}})
        rust = f"fn {word}() {{}}\n#[test]\nfn checks_{word}() {{}}\n"
        return {"package.json": manifest, "a.rs": rust, "tests/test_a.py": word, "Makefile": f"test:\n\t{word}\n"}

    versions = versions_of(world, side("old"), side("new"))
    for tree, code, tests in ((versions.old_code_new_tests, "old", "new"), (versions.new_code_old_tests, "new", "old")):
        files = {path: world.git("show", f"{tree}:{path}") for path in side("")}
        assert json.loads(files["package.json"]) == {"main": code, "scripts": {"test": tests}}
        assert files["a.rs"] == f"fn {code}() {{}}\n\n#[test]\nfn checks_{tests}() {{}}"
        assert (files["tests/test_a.py"], files["Makefile"]) == (tests, f"test:\n\t{tests}")
    assert versions.edited_test_files == ["tests/test_a.py", "a.rs"]
    assert (versions.has_inline_tests, versions.adds_code_with_tests, versions.new_test_files()) == (True, False, None)


def test_change_that_only_adds_tests_has_no_old_ones_to_run(world):
    versions = versions_of(world, {}, {"tests/test_new.py": "x = 1\n"})
    assert (versions.new_code_old_tests, versions.old_test_files()) == (None, None)
    assert versions.new_test_files() == versions.tests_near("a.py") == ["tests/test_new.py"]


def test_more_files_start_no_more_git_processes(world, monkeypatch):
    def processes(count):
        def side(number):
            rust = f"fn f() {{ g({number}) }}\n#[test]\nfn t{number}() {{}}\n"
            texts = {"a.rs": rust, "test_a.py": f"x = {number}", "a.html": str(number), "package.json": f"[{number}]"}
            return {f"p{count}/{n}/{name}": text for n in range(count) for name, text in texts.items()}

        versions, trace = versions_of(world, side(1), side(2)), world.root / f"trace-{count}"
        with monkeypatch.context() as patch:
            patch.setenv("GIT_TRACE", str(trace))
            assert versions.changes_behaviour and versions.about()
            assert len(plans.of(versions, lambda: True).mutations) == 2 * count
            assert versions.old_code_new_tests and versions.new_code_old_tests
        return trace.read_text().count("built-in: git")

    assert processes(2) == processes(120)
