"""Undoing a whole hunk, with the names that its old lines need."""

from difflib import SequenceMatcher

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay_cli.languages.syntax import Source
from relay_cli.proof import hunks
from relay_cli.proof.undoing import EditedFile


def undone(path, old, new):
    found = EditedFile(Source(path, old.encode()), Source(path, new.encode())).mutations()
    return [each.mutants[0].apply(new.encode()).decode() for each in found if each]


@pytest.mark.parametrize(
    "old",
    [
        "from math import ceil, floor\n\n\ndef f():\n    x = 1\n    return floor(7.5)\n",
        "import math\nfrom math import ceil\n\n\ndef g():\n    return math.floor(7.5)\n\n\ndef f():\n    x = 1\n    return g()\n",
        "from math import ceil\nA = 3\nB = A + 4\n\n\ndef f():\n    x = 1\n    return B\n",
        "from math import ceil\n\n\ndef f():\n    import math\n    x = 1\n    return math.floor(7.5)\n",
        "from math import ceil\n\n\ndef f():\n    def g():\n        return 7\n    x = 1\n    return g()\n",
        "from math import ceil\n\n\ndef f():\n    a = 3\n    b = a + 4\n    x = 1\n    return b\n",
    ],
)
def test_undone_line_gets_back_the_names_that_it_needs(old):
    names = {}
    exec(undone("a.py", old, "from math import ceil\n\n\ndef f():\n    x = 1\n    return ceil(7.5)")[-1], names)
    assert names["f"]() == 7


def test_undone_line_gets_back_a_method():
    old = "class A:\n    def f(self):\n        return self.g()\n    @staticmethod\n    def g():\n        return 7\n"
    names = {}
    exec(undone("a.py", old, "class A:\n    def f(self):\n        return 8\n")[0], names)
    assert names["A"]().f() == 7


@pytest.mark.parametrize(
    ("path", "old_head", "new_head", "function", "restored"),
    [
        (
            "a.ts",
            "import { a, b } from 'x';",
            "import { b } from 'x';",
            "function f() {\n  CALL;\n}",
            "import { a } from 'x';",
        ),
        (
            "a.js",
            "const { a, b } = require('x');",
            "const { b } = require('x');",
            "function f() {\n  CALL;\n}",
            "const { a } = require('x');",
        ),
        (
            "a.go",
            'package p\nimport (\n"x/a"\n"b"\n)',
            'package p\nimport "b"',
            "func f() {\n  CALL\n}",
            'import "x/a"',
        ),
        ("a.rs", "use x::{a, b};", "use x::b;", "#[inline]\nfn f() {\n  CALL;\n}", "use x::a;"),
    ],
)
def test_only_the_missing_name_of_an_import_comes_back(path, old_head, new_head, function, restored):
    before, after = function.replace("CALL", "a.c(b)"), function.replace("CALL", "b.c()")
    assert (
        undone(path, f"{old_head}\n{before}\n", f"{new_head}\n{after}\n")[-1] == f"{new_head}\n{restored}\n{before}\n"
    )


LINES = st.lists(st.sampled_from([b"a", b"b", b"c", b"}"]), max_size=40)


@given(LINES, LINES)
def test_lines_match_as_they_do_in_difflib(old, new):
    assert hunks.matches(old, new) == SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()[:-1]


SHAPES = {
    "a.py": ("class A:\n", "    def f{0}(self):\n        return {1}  # {2}\n", ""),
    "b.py": ("TABLE = {\n", "    'k{0}':\n        {1},  # {2}\n", "}\n"),
    "a.ts": ("export class A {\n", "  f{0}() {{\n    return {1}; // {2}\n  }}\n", "}\n"),
    "a.go": ("package a\n", "func f{0}() int {{\n\treturn {1} // {2}\n}}\n", ""),
    "a.rs": ("impl A {\n", "#[inline]\nfn f{0}() -> i32 {{\n    {1} // {2}\n}}\n", "}\n"),
    "A.java": ("class A {\n", "  int f{0}() {{\n    return {1}; /* {2}\n    more */\n  }}\n", "}\n"),
}


@given(st.sampled_from(list(SHAPES)), st.sets(st.integers(0, 29), max_size=4), st.sets(st.integers(0, 29), max_size=4))
def test_in_a_long_file_each_edit_to_code_is_undone_alone_and_none_to_a_comment(path, edited, commented):
    head, item, tail = SHAPES[path]

    def text(edited, commented):
        return head + "".join(item.format(n, 100 + n * 2 + (n in edited), n in commented) for n in range(30)) + tail

    found = undone(path, text((), ()), text(edited, commented))
    assert [Source(path, each.encode()).meaning for each in found] == [
        Source(path, text(edited - {n}, ()).encode()).meaning for n in sorted(edited)
    ]
