"""Which changes alter what source code does."""

import pytest

from relay_cli.languages.syntax import Source
from relay_cli.proof import behaviour
from relay_cli.proof.behaviour import Pair


def changes(files):
    return behaviour.changes({path: Pair(*(Source(path, t.encode()) for t in texts)) for path, texts in files.items()})


@pytest.mark.parametrize(
    ("path", "old", "new", "is_changed"),
    [
        (
            "a.py",
            "def f(a, b=1):\n  return (a,b)",
            'def f(a: int, b: int = 1) -> T:\n    """Doc."""\n    return a, b',
            False,
        ),
        ("a.py", "x = y", "from typing import cast\nx: int = cast(int, y)  # why", False),
        ("a.py", "__version__ = '1'\nimport b, a\na.f(b)", "__version__ = '2'\nimport a\nimport b\na.f(b)", False),
        ("a.py", "def f(a):\n    version = a[0]", "def f(a):\n    version = a[1]", True),
        ("a.py", "x = os.sep", "import os\nx = os.sep", True),
        ("a.py", "from math import floor as r\nr(1)", "from math import ceil as r\nr(1)", True),
        ("a.js", "import {a} from 'x';\na(b)", "import {a, b} from 'x';\na(b)", True),
        ("a.js", "import c, {b, a} from 'x';\na(b)", 'import { a, b } from "x";\na(b)', False),
        ("a.py", "x = a[1:]", "x = a[:1]", True),
        ("a.py", "x = (a + b) * c", "x = a + b * c", True),
        ("a.py", "if a:\n    b()\nc()", "if a:\n    b()\n    c()", True),
        ("a.py", "'a'.join(b)", "'c'.join(b)", True),
        ("a.py", "x = 'a b'", "x = 'a  b'", True),
        (
            "a.ts",
            "function f(a) { return 'x' }",
            'type T = 1;\nfunction f(a?: T): string {\n  return "x" as S;\n}',
            False,
        ),
        ("a.js", "const a = `x${b}`", "const a = `y${b}`", True),
        ("a.go", 'package a\nconst Version = "1"', '// Doc\npackage a\nconst Version = "2"', False),
        ("a.rs", "fn f() {}", "#[inline]\nfn f() {}\n#[cfg(test)]\nmod t { fn g() {} }", False),
        ("a.c", "int f() { return 1; }", "/* Doc */\nint f()\n{\n  return 1;\n}", False),
        ("a.c", "#define A 1\n", "#define A 2\n", True),
        ("a.py", "from a import f\nf()", "from b import f\nf()", True),
        ("a.py", "from a import T\ndef f(x: T): x()", "from b import T\ndef f(x: T): x()", False),
        ("a.py", "import os\nx = 1", "x = 1", False),
        ("p/a.py", "from .b import f\nf()", "from p.b import f\nf()", False),
        ("p/a.py", "from .b import f\nf()", "from ..b import f\nf()", True),
        ("p/__init__.py", "from .a import f", "from .b import f", True),
        ("a.js", "import {f} from './a';\nf()", "import {f} from './b';\nf()", True),
        (
            "a.js",
            "import f from 'fs';\nimport g from './g';\nf(g)",
            "import f from 'node:fs';\nimport g from './g.js';\nf(g)",
            False,
        ),
        ("a.js", "f()", "import './polyfill';\nf()", True),
        (
            "a.go",
            'package a\nimport "math/rand"\nvar x = rand.Int',
            'package a\nimport "crypto/rand"\nvar x = rand.Int',
            True,
        ),
        ("a.rs", "use a::{f, g};\nfn h() { f(g) }", "use a::g;\nuse b::f;\nfn h() { f(g) }", True),
        ("a.rs", "use a::*;\nfn h() { f(g) }", "use a::{f, g};\nfn h() { f(g) }", False),
    ],
)
def test_what_counts_as_a_change_of_behaviour(path, old, new, is_changed):
    assert changes({path: (old, new)}) == is_changed


@pytest.mark.parametrize(("module", "is_changed"), [("b", False), ("c", True)])
def test_import_may_follow_a_file_that_moved(module, is_changed):
    code, user = "def f():\n    return 1\n", "from {} import f\nf()\n"
    files = {"a.py": (code, ""), "b.py": ("", code), "main.py": (user.format("a"), user.format(module))}
    assert changes(files) == is_changed


@pytest.mark.parametrize(("module", "is_changed"), [("../f", False), ("../g", True)])
def test_file_that_moved_may_spell_its_imports_anew(module, is_changed):
    user = "import f from '{}';\nf()\n"
    assert changes({"a.js": (user.format("./f"), ""), "lib/a.js": ("", user.format(module))}) == is_changed


def test_two_files_that_swap_their_code_are_a_change():
    assert changes({"a.py": ("x = 1", "x = 2"), "b.py": ("x = 2", "x = 1")})
