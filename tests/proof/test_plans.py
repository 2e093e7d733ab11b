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
    ("py", "h(min(a, b))", "h(max(a, b))", ["small edit"]),
    ("py", "self.warn(a)", "", ["removal"]),
    ("py", "h(f'{a = }')", "h(f'{a=}')", ["statement"]),
    (
        "py",
        "while True:\n        if a: break",
        "while True:\n        if a: break\n        if b or c: return",
        ["always", "part", "part"],
    ),
    ("py", "warn('old')", "warn('old', stacklevel=2)", []),
    ("py", "async def k(): h()", "def k(): h()", ["small edit"]),
    ("py", "def k(): h()", "async def k(): h()", ["small edit"]),
    ("ts", "async function k() { h(); }", "function k() { h(); }", ["small edit"]),
    ("py", "h(a.start)", "h(a.end)", ["small edit"]),
    ("py", "h(a - b)", "h(b - a)", ["small edit"]),
    ("py", "h(a, b)", "h(b, a)", ["small edit"]),
    ("py", "h(a[1:])", "h(a[:1])", ["small edit"]),
    ("py", "h((a + b) * c)", "h(a + b * c)", ["small edit"]),
    ("py", "h(f'/u/{a}')", "h(f'/v/{a}')", ["small edit"]),
    ("py", "h(f'{a+1:{b}} x')", "h(f'{a + 1:{b}} x')", []),
    ("py", "h(f'{a} x')", "h(f'{a}x')", ["small edit"]),
    ("ts", "h(`${a+1} x`);", "h(`${ a + 1 } x`);", []),
    ("ts", "h(`${a} x`);", "h(`${a}x`);", ["small edit"]),
    ("py", "h(r'a\\.{3}')", "h(r'a.{3}')", ["small edit"]),
    ("py", "h([x for x in a if x])", "h([x for x in a])", ["small edit"]),
    ("py", "def k(n=None): h(n)", "def k(n=[]): h(n)", ["small edit"]),
    ("py", "try: h()\n    except (A, B): k()", "try: h()\n    except A: k()", ["small edit"]),
    ("py", "try: h()\n    except A: raise", "try: h()\n    except A: pass", ["removal"]),
    ("py", "if a: h()\n    else: k()", "if a: h()", ["removal"]),
    ("py", "if a: h()\n    elif b: k()", "if a: h()", ["removal"]),
    ("py", "if a:\n        h()\n        k()", "if a:\n        h()\n    k()", ["small edit"]),
    ("py", "if a: h()\n    else: k()", "if a: k()\n    else: h()", ["small edit"]),
    ("py", "check(a)\n    save(a)", "save(a)\n    check(a)", ["small edit"]),
    ("py", "check(a)\n    save(a)", "save(a)\n    check(a)\n    k()", ["small edit", "statement", "rewrite"]),
    ("py", "h(a)\n    k(b)", "k(b)\n    h(a)\n    m()", ["statement", "rewrite", "rewrite"]),
    ("py", "if (a > 0 and\n        h(b)): k()", "if (a > 0 and\n        h(b) - m(c)): k()", ["small edit"]),
    ("py", "if (a > 0 and\n        h(b)): k()", "if (a > 0 and\n        b[c].x): k()", ["never", "part", "rewrite"]),
    ("py", "a = a.strip()\n    h()", "h()\n    k()", ["removal", "statement"]),
    ("py", "", "log.append(a)", ["statement"]),
    ("py", "b = a + 1\n    c = a + 2", "c = a + 2\n    b = a + 1", ["rewrite"]),
    ("py", "if a: return 1\n    else: h()", "if a: return 1\n    h()", []),
    ("ts", "if (a) {\n    h();\n    k();\n  }", "if (a) {\n    h();\n  }\n  k();", ["small edit"]),
    ("go", "if a > 0 {\n\t\th()\n\t} else {\n\t\tk()\n\t}", "if a > 0 {\n\t\th()\n\t}", ["removal"]),
    ("ts", "h(a === b);", "h(a !== b);", ["small edit"]),
    ("ts", "h(a === 1);", "h(a !== 1 && b !== 1);", ["statement", "rewrite"]),
    ("ts", "f(1, 2, 3);", "f(1, 2);", []),
    ("ts", "await h(a);", "h(a);", ["small edit"]),
    ("ts", "if (!a) throw new E();", "", ["removal"]),
    ("ts", "const c = h(a);", "const c: T = h(a);", []),
    ("ts", "", "if (a) return [b]; else h();", ["result", "statement", "never", "always"]),
    ("py", "", "if a or b or c: h()", ["statement", "always", "part", "part", "part"]),
    ("go", "h('{')", "h(0x7b)", []),
    ("py", "h(255)", "h(0xFF)", []),
    ("py", "h('1')", "h(49)", ["small edit"]),
    ("py", "while a: h()", "while a:\n        h()\n        if b or c: k()", ["always", "part", "part"]),
    ("py", "while True: h()", "while True:\n        h()\n        if b or c: break", ["always"]),
    ("go", "loop:\n\tfor range c {\n\t}", "loop:\n\tfor range c {\n\t\th()\n\t}", ["statement"]),
    ("go", "h(a + 1)", "h(a - 1)", ["small edit"]),
    ("go", "if a < 0 {\n\t\treturn 0\n\t}", "", ["removal"]),
    ("go", "", "if a > b {\n\t\ta++\n\t}", ["statement", "never", "always", "boundary"]),
    ("rs", "", "fn new() -> Self { Self::default() }", []),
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


@pytest.mark.parametrize("path", ["a.py", "b.py"])
def test_guard_is_put_back_in_a_function_with_a_new_name_or_file(world, path):
    guarded = "def f(a):\n    if a < 0:\n        raise E()\n    return h(a) * 2\n"
    new = "def g(a):\n    return h(a) * 2\n"
    (found,) = planned(world, {"a.py": guarded}, {"a.py": None} | {path: new})
    assert found.function == "g" and found.mutants[0].apply(new.encode()).decode() == guarded.replace("f(", "g(")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("if a:\n        if b: h()", "if a and b: h()"),
        ("if a: return 0\n    if b: return 0", "if a or b: return 0"),
        ("if a: return 1\n    else: return 2", "return 1 if a else 2"),
        ("if a: return 1\n    return 2", "return 1 if a else 2"),
        (
            "if a:\n        h()\n        k()\n    else:\n        m()\n        k()",
            "if a:\n        h()\n    else:\n        m()\n    k()",
        ),
        (
            "if a:\n        h()\n        k()\n        return 1\n    k()\n    return 1",
            "if not a:\n        raise E()\n    h()\n    k()\n    return 1",
        ),
        ("if a in b: c = b[a]", "c = b.get(a)"),
        ("x = open(a)\n    h(x)\n    x.close()", "with open(a) as x:\n        h(x)"),
        ("if not a:\n        return\n    h()", "if a:\n        h()"),
    ],
)
def test_what_a_refactor_says_in_another_way_is_not_removed(world, old, new):
    found = planned(world, {"a.py": PY.format(old)}, {"a.py": PY.format(new)})
    assert found and "removal" not in [each.kind for each in found]


def test_renamed_base_class_is_no_edit(world):
    old = "class Base:\n    x = 1\nclass A(Base):\n    y = 2\n"
    assert planned(world, {"a.py": old}, {"a.py": old.replace("Base", "Root")}) == []


def test_return_of_nothing_at_the_end_needs_no_test(world):
    new = "def f(a):\n    if a:\n        return 1\n"
    assert planned(world, {"a.py": f"{new}    else:\n        return None\n"}, {"a.py": new}) == []
    assert planned(world, {"b.py": new}, {"b.py": f"{new}    return None\n"}) == []


def test_edit_to_a_long_list_is_shown_on_its_own_line(world):
    old = "def f(a):\n    h(\n        a,\n        2,\n    )\n"
    (found,) = planned(world, {"a.py": old}, {"a.py": old.replace("2,", "2,\n        safe=True,")})
    assert (found.lines, found.old, found.new) == ((5, 5), "", "safe=True,")


@pytest.mark.parametrize(
    ("path", "line", "kinds"),
    [
        ("a.js", "import './polyfill.js';", ["removal"]),
        ("a.py", "import shop.signals  # noqa: F401", ["removal"]),
        ("a.py", "import os", []),
    ],
)
def test_removed_import_is_put_back_if_it_was_there_for_its_side_effects(world, path, line, kinds):
    found = planned(world, {path: f"{line}\nh(1)\n"}, {path: "h(1)\n"})
    assert [(each.kind, each.old) for each in found] == [(kind, line.replace("  ", " ")) for kind in kinds]


@pytest.mark.parametrize(("path", "line"), [("a.c", "#include <errno.h>"), ("A.java", "import java.util.*;")])
def test_import_needs_no_test_of_its_own_in_a_language_that_is_not_parsed(world, path, line):
    old = "int a = 1;\nint b = 2;\n"
    (found,) = planned(world, {path: old}, {path: f"{line}\n{old.replace('2', '3')}"})
    assert found.new == "int b = 3;"


def test_variable_that_moves_to_the_top_of_its_file_is_not_removed(world):
    old = "function f(a) {\n  var parse = load('p');\n  return parse(a);\n}\n"
    new = "var parse = require('./p');\nfunction f(a) {\n  return parse(a);\n}\n"
    assert "removal" not in [each.kind for each in planned(world, {"a.js": old}, {"a.js": new})]


def test_doubt_quotes_the_old_condition_as_it_was_written(world):
    (found,) = planned(world, {"a.py": PY.format("if a == 1: h()")}, {"a.py": PY.format("if b and a == 1: h()")})
    assert (found.old, found.new) == ("if a == 1: h()", "if b and a == 1: h()")


def test_go_file_for_one_platform_is_out_of_reach(world):
    plan = plans.of(versions_of(world, {"a.go": "package p\n"}, {"a_windows.go": GO.format("h()")}), lambda: True)
    assert plan.spots and all(spot.is_out_of_reach for spot in plan.spots)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def f(a, c):\n    c.flush()\n    c.write(a)\n    c.flush()\n", "def f(a, c, z=1):\n    c.flush()\n    c.write(a)\n"),
        ("def f(a, c):\n    if a > 1:\n        c.save()\n        return 1\n    c.save()\n", "def f(a, c):\n    if a >= 1:\n        return 1\n    c.save()\n"),
        ("def f(x):\n    limit = x.real\n    return limit\n", "limit = 50\ndef f(x):\n    return limit\n"),
    ],
)  # fmt: skip
def test_removal_is_not_hidden_by_a_like_statement_elsewhere(world, old, new):
    assert "removal" in [each.kind for each in planned(world, {"a.py": old}, {"a.py": new})]


def test_return_of_nothing_in_place_of_an_error_is_a_change(world):
    start = "def f(a):\n    if a:\n        return 1\n"
    assert planned(world, {"a.py": f"{start}    raise E(a)\n"}, {"a.py": f"{start}    return None\n"})


def test_removed_setting_is_put_back(world):
    (found,) = planned(world, {"settings.py": "A = 1\nSECURE = True\n"}, {"settings.py": "A = 1\n"})
    assert (found.kind, found.old) == ("removal", "SECURE = True")


def test_probe_leaves_a_label_on_its_loop(world):
    new = TS.format("rows: for (const row of a) { continue rows; }")
    plan = plans.of(versions_of(world, {"a.ts": TS.format("")}, {"a.ts": new}), lambda: True)
    assert b"rows: for (" in plan.probed["a.ts"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from auth import login\n@login\ndef f(): ...\n", "def f(): ...\n"),
        ("from m import floor as r\nx = r(1)\n", "from m import ceil as r\nx = r(1)\n"),
        ("x = 1\n@app.get('/a')\ndef f(): ...\n", "x = 1\n"),
        ("@route\ndef f(): ...\n", "@route\n@public\ndef f(): ...\n"),
        ("class A:\n    x = 1\n    def __eq__(self, other):\n        return True\n", "class A:\n    x = 1\n"),
        ("class A(B):\n    needs = [Login]\n    x = 1\n", "class A(B):\n    x = 1\n"),
    ],
)
def test_what_a_framework_reads_is_put_back_though_nothing_names_it(world, old, new):
    (found,) = planned(world, {"a.py": old}, {"a.py": new})
    assert Source("a.py", found.mutants[0].apply(new.encode())).meaning == Source("a.py", old.encode()).meaning


def test_type_alias_and_branch_for_an_old_python_get_no_mutant(world):
    old = "import sys\nif sys.version_info < (3, 8):\n    patch()\nRows = List[int]\nx = 1\n"
    assert planned(world, {"a.py": old}, {"a.py": "Rows = Sequence[int]\nx = 1\n"}) == []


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


def test_line_goes_back_on_a_line_of_its_own_in_data_with_no_last_newline(world):
    (found,) = planned(world, {"a.yml": "a: 1\nb: 2\n"}, {"a.yml": "a: 1"})
    assert found.mutants[0].apply(b"a: 1") == b"a: 1\nb: 2\n"
