"""How a change is cut, and what each piece's mutants do."""

from difflib import SequenceMatcher
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay_cli.languages import syntax
from relay_cli.languages.syntax import Source
from relay_cli.proof import hunks, pieces
from relay_cli.proof.undoing import EditedFile
from tests.proof.reading import versions_of


def cut(world, old, new):
    return pieces.of(versions_of(world, old, new), lambda: True).pieces


def undone(path, old, new):
    found = EditedFile(Source(path, old.encode()), Source(path, new.encode())).pieces()
    return [piece.mutants[0].apply(new.encode()).decode() for piece in found if piece]


def test_extracting_a_helper_is_one_piece_of_its_caller(world):
    body, rest = "    b = a + 1\n\n    c = b * 2\n\n    return c\n", "\n\ndef h():\n    return 1\n"
    new = "def f(a):\n    return g(a) > 0\n\n\ndef g(a):\n" + body.replace("2", "3") + rest
    found = cut(world, {"a.py": "def f(a):\n" + body + rest}, {"a.py": new})
    assert sorted((piece.function, piece.lines) for piece in found) == [("f", (2, 2)), ("g", (5, 10))]


def test_moved_function_is_no_piece_and_one_that_no_test_names_comes_first(world):
    moved, new = "def f(a):\n    return a + 1\n", "def named():\n    return 1\ndef other():\n    yield 2\n"
    found = cut(world, {"a.py": moved}, {"a.py": None, "b.py": moved + new, "test_b.py": "named()"})
    assert [piece.function for piece in found] == ["other", "named"]
    assert found[0].mutants[0].apply((moved + new).encode()).endswith(b"def other():\n    return; yield\n")


def test_text_file_is_one_piece_after_the_code(world):
    old = {"a.html": "a\nb\nc\nd\ne\n", "gone.html": "x", "z.py": "x = 1\n"}
    new = {"a.html": "a\nif B\nc\nD\ne\n", "b.csv": "1\n", "c.png": b"\0", "package.json": "{}", "z.py": "x = 2\n"}
    code, page, table = cut(world, old, new | {"gone.html": None})
    assert (code.is_data, page.is_data, page.lines, table.is_new) == (False, True, (2, 4), True)
    assert page.mutants[0].apply(new["a.html"].encode()) == old["a.html"].encode()
    assert (table.mutants[0].kind, table.mutants[0].apply(b"1\n")) == ("emptied", b"")


def test_each_file_is_cut_whole_or_named_as_uncut(world):
    files = {"a.py": "def f():\n    return 1\n", "b.py": "def g():\n    return 1\n", "c.html": "1"}
    versions = versions_of(world, files, {path: text.replace("1", "2") for path, text in files.items()})
    for steps in range(12):
        found = pieces.of(versions, lambda clock=count(), steps=steps: next(clock) < steps)  # noqa: B008
        assert sorted([*(piece.path for piece in found.pieces), *found.uncut]) == list(files)
        assert steps or found.uncut == list(files)
    assert not found.uncut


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
    assert [syntax.meaning(path, each.encode()) for each in found] == [
        syntax.meaning(path, text(edited - {n}, ()).encode()) for n in sorted(edited)
    ]
