"""Meanings stay as they were released, since the ids of doubts are hashes of them."""

import hashlib

import pytest

from relay_cli.languages import syntax


@pytest.mark.parametrize(
    ("path", "source", "released"),
    [
        (
            "a.py",
            'import a\n@d\ndef f(a: int = 1, *b: T) -> T:\n    """Doc."""\n    x, y = cast(T, a[1:]), rb"\\n"\n    return f"{x:>2}\\t"  # why\n',
            "d10e4fe5d64c",
        ),
        (
            "a.js",
            "'use strict';\nexports.f = async (a, {b}) => (a ? `x${b}` : <i>'c'</i>);\nclass A { g = function () {} }\n",
            "ae4f5c171546",
        ),
        (
            "a.ts",
            "interface I {}\nexport abstract class A<T> { private readonly b?: T; f(a?: T): T { return (a as T)!; } }\n",
            "91116fb997c2",
        ),
        (
            "a.go",
            'package a\nimport "b"\nconst Version = "1"\nfunc (a *A[T]) f() (int, error) {\n\treturn a.b[1:], nil\n}\n',
            "dda2b4035531",
        ),
        (
            "a.rs",
            'use a::b;\n#[derive(Debug)]\npub struct A;\nimpl<T> B for A { fn f(&self) -> R { g("a\\n")? } }\n#[test]\nfn t() {}\n',
            "3186d5605135",
        ),
        ("a.c", "#define A 1\n/* Doc */\nint f() { return A; }\n", "65ace88a2fca"),
    ],
)
def test_meaning_is_as_released(path, source, released):
    assert hashlib.sha256(syntax.Source(path, source.encode()).meaning.encode()).hexdigest()[:12] == released
