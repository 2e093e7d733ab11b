"""Where the probe cannot reach Django's runner, it is asked to name its tests, and what it prints is read."""

import pytest

from relay_cli.runners import unittest
from relay_cli.runners.protocol import Case, CheckRun, Selection
from tests.rig.world import write

# From Django's `manage.py test --verbosity 2`, with fewer lines of its set-up
OUTPUT = f"""\
Found 3 test(s).
Creating test database for alias 'default' ('file:memorydb_default?mode=memory&cache=shared')...
Running migrations:
  Applying contenttypes.0001_initial... OK
System check identified no issues (0 silenced).
catalog.test_b (unittest.loader._FailedTest.catalog.test_b) ... ERROR
test_good (catalog.test_a.Sums.test_good) ... Not Found: /books/
ok
test_later (catalog.test_a.Sums.test_later)
Waits. ... Not Found: /books/
skipped 'not yet'

{"=" * 70}
ERROR: catalog.test_b (unittest.loader._FailedTest.catalog.test_b)
{"-" * 70}
ImportError: Failed to import test module: catalog.test_b
Traceback (most recent call last):
  File "/app/catalog/test_b.py", line 1, in <module>
    import catalog.gone
ModuleNotFoundError: No module named 'catalog.gone'


{"-" * 70}
Ran 3 tests in 0.002s

FAILED (errors=1, skipped=1)
Destroying test database for alias 'default' ('file:memorydb_default?mode=memory&cache=shared')...
"""


@pytest.mark.parametrize(
    ("command", "stops_early", "added"),
    [
        ("python3 manage.py test", False, ""),
        ("PYTHONPATH=src python3 manage.py test", False, " --verbosity 2"),
        ("cd site && python manage.py test catalog --settings=site.ci -v 0", True, " --failfast"),
        ("python manage.py test -k 'a b' --pattern=\"t*.py\"", True, " --failfast"),
        ("python manage.py test && flake8", True, ""),
        ("python manage.py test -- catalog", True, ""),
        ("python manage.py testserver", True, ""),
    ],
)
def test_options_are_added_only_where_they_reach_the_runner(tmp_path, command, stops_early, added):
    run = CheckRun(command, {}, tmp_path, tmp_path, [], [], Selection(stops_early=stops_early))
    assert unittest.instrument(run, []).command == command + added


def test_each_test_is_named_among_djangos_other_output(tmp_path):
    write(tmp_path, {"catalog/test_a.py": "", "catalog/test_b.py": ""})
    broken, good, later = unittest.read(CheckRun("", {}, tmp_path, tmp_path, [], []), [], OUTPUT).cases
    assert (broken.cause, broken.file, broken.id) == ("not loaded", "catalog/test_b.py", "catalog.test_b")
    assert broken.message == "ModuleNotFoundError: No module named 'catalog.gone'"
    name = "catalog.test_a.Sums.test_good"
    assert good == Case(name, "passed", file="catalog/test_a.py", id=name)
    assert (later.status, later.message) == ("skipped", "not yet")
