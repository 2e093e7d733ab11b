"""What Relay undoes or breaks for each kind of edit."""

from itertools import count

import pytest

from relay_cli.languages.syntax import Source
from relay_cli.proof import plans
from tests.proof.reading import versions_of

PY = "def f(a, b, c):\n    {}\n    return g(a, b, c)\n"
TS = "export function f(a: number, b: number) {{\n  {}\n  return g(a, b);\n}}\n"
GO = "package p\n\nfunc f(a, b int) int {{\n\t{}\n\treturn g(a, b)\n}}\n"
RS = "fn f(a: i32, b: i32) -> i32 {{\n    {}\n    g(a, b)\n}}\n"
SHAPES = {"py": PY, "ts": TS, "go": GO, "rs": RS}
EDITS = [
    ("py", "h(a >= 5)", "h(a > 5)", ["small edit"]),
    ("py", "h(a, 5, 6)", "h(b, 5, 7); a", ["small edit", "small edit"]),
    ("py", "h(a)", "h(a, safe=False)", ["small edit"]),
    ("py", "if a and b: h()", "if a: h()", ["small edit"]),
    ("py", "if a: h()", "if not a: h()", ["small edit"]),
    ("py", "if a < 0:\n        raise E()", "", ["removal"]),
    ("py", "save(c.x)", "", ["removal"]),
    ("py", "if allowed():\n        h(a)", "h(a)", ["removal"]),
    ("py", "unused = h(a)", "", []),
    ("py", "log.info(a)", "log.debug('b', b)", []),
    ("py", "if a: raise E('old words')", "if a: raise E('new words')", []),
    ("py", "h('a', 1000)", 'h(\n        "a",  # why\n        1000,\n    )', []),
    ("py", "h(a == None)", "h(a is None)", ["statement", "rewrite"]),
    ("py", "h(50)", "h(LIMIT)", ["statement", "rewrite"]),
    ("py", "", "if a < b or c: c.x = 1", ["statement", "always", "part", "part", "boundary"]),
    ("py", "", "while a: a -= 1", ["never"]),
    ("py", "", "d = h(a)", ["value"]),
    ("ts", "h(a === b);", "h(a !== b);", ["small edit"]),
    ("ts", "f(1, 2, 3);", "f(1, 2);", []),
    ("ts", "await h(a);", "h(a);", ["small edit"]),
    ("ts", "if (!a) throw new E();", "", ["removal"]),
    ("ts", "const c = h(a);", "const c: T = h(a);", []),
    ("ts", "", "if (a) return [b]; else h();", ["result", "statement", "never", "always"]),
    ("go", "h(a + 1)", "h(a - 1)", ["small edit"]),
    ("go", "if a < 0 {\n\t\treturn 0\n\t}", "", ["removal"]),
    ("go", "", "if a > b {\n\t\ta++\n\t}", ["statement", "never", "always", "boundary"]),
    ("rs", "h(a, true);", "h(a, false);", ["small edit"]),
    ("rs", "", "if a == b {\n        return 0;\n    }", ["statement", "never", "always"]),
]


def test_each_kind_of_edit_gets_its_mutants_and_they_and_the_probes_parse(world):
    old, new = ({f"m{n}.{row[0]}": SHAPES[row[0]].format(row[side]) for n, row in enumerate(EDITS)} for side in (1, 2))
    for (path, text), row in zip(new.items(), EDITS, strict=True):
        plan = plans.of(versions_of(world, {path: old[path]}, {path: text}), lambda: True)
        assert [each.kind for each in plan.mutations] == row[3], row
        broken = [each.mutants[0].apply(text.encode()) for each in plan.mutations]
        assert not any(Source(path, code).has_error for code in (*broken, *plan.probed.values())), row
        if row[3] in (["small edit"], ["removal"]):
            assert Source(path, broken[0]).meaning == Source(path, old[path].encode()).meaning


def planned(world, old, new):
    return plans.of(versions_of(world, old, new), lambda: True).mutations


def test_moved_code_needs_no_test_but_an_edit_made_on_the_way_does(world):
    moved = "def f(total):\n    if total >= 50:\n        return 0\n    return 5\n"
    assert planned(world, {"a.py": moved}, {"a.py": None, "b.py": moved.replace("f(", "g(")}) == []
    (found,) = planned(world, {"c.py": moved}, {"c.py": None, "d.py": moved.replace(">=", ">")})
    assert (found.kind, found.lines) == ("small edit", (2, 2))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from auth import login\n@login\ndef f(): ...\n", "def f(): ...\n"),
        ("@route\ndef f(): ...\n", "@route\n@public\ndef f(): ...\n"),
        ("class A:\n    x = 1\n    def __eq__(self, other):\n        return True\n", "class A:\n    x = 1\n"),
        ("class A(B):\n    needs = [Login]\n    x = 1\n", "class A(B):\n    x = 1\n"),
    ],
)
def test_what_a_framework_reads_is_put_back_though_nothing_names_it(world, old, new):
    (found,) = planned(world, {"a.py": old}, {"a.py": new})
    assert Source("a.py", found.mutants[0].apply(new.encode())).meaning == Source("a.py", old.encode()).meaning


def test_data_comes_after_the_code(world):
    old = {"a.html": "a\nb\nc\nd\ne\n", "gone.html": "x", "z.py": "x = 1\n"}
    new = {"a.html": "a\nif B\nc\nd\ne\n", "b.csv": "1\n", "c.png": b"\0", "package.json": "{}", "z.py": "x = 2\n"}
    code, page, table = planned(world, old, new | {"gone.html": None})
    assert (code.is_data, page.is_data, page.lines, table.is_new) == (False, True, (2, 2), True)
    assert page.mutants[0].apply(new["a.html"].encode()) == old["a.html"].encode()
    assert (table.kind, table.mutants[0].apply(b"1\n")) == ("emptied", b"")


def test_each_file_is_planned_whole_or_named_as_unread(world):
    files = {"a.py": "def f():\n    return 1\n", "b.py": "def g():\n    return 1\n", "c.html": "1"}
    versions = versions_of(world, files, {path: text.replace("1", "2") for path, text in files.items()})
    for steps in range(8):
        found = plans.of(versions, lambda clock=count(), steps=steps: next(clock) < steps)  # noqa: B008
        assert sorted([*(each.path for each in found.mutations), *found.unread]) == list(files)
        assert steps or list(found.unread) == list(files)
    assert not found.unread
