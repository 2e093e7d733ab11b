"""The rules of a comparison, and of finding an application, as tables."""

import base64
import random
from pathlib import Path

import pytest

from relay_cli import credentials
from relay_cli.apps import detection, throwaway, visit
from relay_cli.comparisons import differences
from relay_cli.comparisons.model import SideResult
from relay_cli.config.repo import AppConfig
from relay_cli.ecosystems.protocol import Files
from relay_cli.proof import criteria


def runs(*outputs):
    """A run is its lines as words, and failed if it starts with `!`."""
    return [SideResult(exit_code=int(each[:1] == "!"), output=each.replace(" ", "\n"), seconds=1) for each in outputs]


@pytest.mark.parametrize(
    ("before", "after", "result"),
    [
        (["a"], ["a"], "same"),
        (["a", "a"], ["b", "b"], "differs"),
        (["a 1", "a 2"], ["a 3", "a 4"], "varies"),
        (["a 1", "a 1"], ["a 3", "a 4"], "varies"),
        (["a 1", "a 2"], ["b 3", "b 4"], "differs"),
        (["a 1", "a 2"], ["a new 3", "a new 4"], "varies"),
        (["a z 1", "a z 2"], ["a new z 3", "a new z 4"], "differs"),
        (["1", "2"], ["!3", "!4"], "differs"),
        (["a", "a"], ["!a", "a"], "varies"),
    ],
)
def test_a_difference_is_told_from_what_varies_by_itself(before, after, result):
    assert differences.judge(runs(*before), runs(*after)).result == result


@pytest.mark.parametrize(
    ("code", "output", "has_started"),
    [
        (127, "", False),
        (2, "python3: can't open file 'f1.py': [Errno 2] No such file or directory", False),
        (1, "Traceback (most recent call last):\nModuleNotFoundError: No module named 'shp'", False),
        (1, '  File "<string>", line 1\n    print(\n         ^\nSyntaxError: never closed', False),
        (1, '  File "<string>", line 1\n    x=1\nIndentationError: unexpected indent', False),
        (1, "SyntaxError: Unexpected identifier 'b'\n    at makeContextifyScript (node:internal/vm:185:14)", False),
        (1, "SyntaxError: Unexpected end of JSON input\n    at JSON.parse (<anonymous>)", True),
        (1, "Could not find 'f1.test.js'\n", False),
        (1, "Error: Cannot find module './shop'", False),
        (4, "ERROR: file or directory not found: test_f1.py", False),
        (1, "Traceback (most recent call last):\nValueError: percent", True),
        (1, "FileNotFoundError: [Errno 2] No such file or directory: 'prices.csv'", True),
        (None, "", True),
    ],
)
def test_a_command_that_lacks_its_program_has_not_started(code, output, has_started):
    assert differences.has_started(code, output) == has_started


def test_a_sides_folders_and_port_are_taken_out_and_other_numbers_stay():
    output = "/t/0/work/a.py in /t/0/work, /t/0/home on localhost:4100 costs 4100"
    neutral = differences.without_own_names(output, Path("/t/0/work"), Path("/t/0"), "4100")
    assert neutral == "a.py in ., <scratch>/home on localhost:<port> costs 4100"


@pytest.mark.parametrize(
    ("files", "run"),
    [
        ({"site/manage.py": "import django"}, "cd site && python3 manage.py runserver"),
        ({"app.py": "import flask\napp = flask.Flask(__name__)"}, "python3 -m flask run"),
        ({"Procfile": "worker: jobs\nweb: ./serve $PORT"}, "./serve $PORT"),
        ({"package.json": '{"scripts": {"start": "node .", "dev": "vite"}}'}, "npm run dev -- --port $RELAY_PORT"),
        ({"package.json": '{"scripts": {"start": "node ."}}'}, "npm run start"),
        ({"package.json": "[", "examples/manage.py": "import django"}, "nothing"),
    ],
)
def test_an_application_is_found_by_its_files(files, run):
    app = detection.of_files(Files(files.keys(), lambda path: files.get(path, "")), [], AppConfig())
    assert (app.run if app else "nothing").startswith(run)


def test_only_what_a_reader_sees_is_a_pages_text():
    html = "<head><title>T</title></head><p>One <b>book</b></p><div hidden><div>a</div>b</div><script>c</script>End"
    assert visit.visible_text(html) == "One book\nEnd\n"


def test_a_test_that_carries_several_criteria_is_pointed_out_however_it_is_spelt():
    named = {"1": "test_happy", "2": "tests/test_shop.py::test_happy", "3": "test_sad"}
    claims = {number: criteria.Claim(tests=[name]) for number, name in named.items()}
    shared = criteria.shared_tests(
        claims, {"tests.test_shop.test_happy": "passed", "tests.test_shop.test_sad": "passed"}
    )
    assert shared == {"1": "the same test also carries 2", "2": "the same test also carries 1"}


def test_a_private_key_is_hidden_before_its_heading_is_cut_off():
    data = base64.encodebytes(random.Random(1).randbytes(1300)).decode()
    output = f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{data}"
    kept = SideResult(exit_code=1, output=output, seconds=1).shortened().output
    assert credentials.HIDDEN in kept and not any(line in kept for line in data.splitlines()[:-1])
    page = SideResult(exit_code=0, status=200, output="A book\n" * 300 + output, seconds=1)
    assert page.shortened().output.endswith(credentials.HIDDEN)


@pytest.mark.parametrize("line", ["=== 2 passed, 1 skipped in {} ===", "Ran 2 tests in {}", "ok  \tshop\t{}"])
def test_the_time_that_tests_took_is_taken_out_and_other_times_stay(line):
    output = f"It retries in 0.5s\n{line}\n"
    assert differences.without_tests_time(output.format("0.02s")) == output.format("<time>")


def test_the_database_that_alembic_migrates_is_the_one_in_database_url(tmp_path, monkeypatch):
    monkeypatch.setattr(throwaway, "FOLDER", str(tmp_path))
    Path(throwaway.throwaway_file("/real/shop.db")).write_text("migrated")
    assert Path(throwaway.throwaway_file(f"{tmp_path}/app.sqlite3")).read_text() == "migrated"
    other = Path(throwaway.throwaway_file("/real/jobs.db"))
    assert other.parent == tmp_path and not other.exists()
