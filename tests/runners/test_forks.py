"""What the plugin that forks pytest compiles for a mutant."""

import pytest

from relay_cli.runners import pytest_forks

SOURCE = b"import os\n\n\n@other\ndef first():\n    return 1\n\n\nclass Second:\n    def get(self):\n        return 2\n"


def first_lines(text):
    return {code.co_name: code.co_firstlineno for code in pytest_forks.compiled("a.py", text)[0].values()}


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_only_the_definition_that_differs_is_left_and_it_keeps_its_lines(line_end):
    sound = SOURCE.replace(b"\n", line_end)
    old, new = pytest_forks.what_differs(sound, sound.replace(b"return 2", b"return 3"))
    assert first_lines(old) == first_lines(new) == {"<module>": 1, "Second": 9, "get": 10}
    assert b"import os" in new and b"return 3" in new


def test_mutant_that_adds_a_line_moves_the_functions_below_it():
    _, new = pytest_forks.what_differs(SOURCE, SOURCE.replace(b"return 1", b"pass\n    return 1"))
    assert first_lines(new)["get"] == 11
