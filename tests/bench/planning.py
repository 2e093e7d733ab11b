"""Reading a large change and planning its mutants."""

import time

from relay_cli.proof import plans
from tests.bench import Figure
from tests.proof.reading import versions_of

PYTHON = "def f{0}(a):\n    b = a + {0}\n    return b * {1}\n\n\n"
TYPESCRIPT = "  f{0}(a: number) {{\n    const b = a + {0};\n    return b * {1};\n  }}\n\n"


def functions(shape, factor):
    return "".join(shape.format(number, factor) for number in range(1000))


def figures(world):
    changes = {
        "a new file of 5,000 lines": ({}, {"new.py": functions(PYTHON, 2)}),
        "1,000 edited functions": [{"a.py": functions(PYTHON, factor)} for factor in (2, 3)],
        "1,000 edited methods": [{"a.ts": f"class A {{\n{functions(TYPESCRIPT, factor)}}}\n"} for factor in (2, 3)],
        "2,000 edited files": [{f"p/m{n}.py": PYTHON.format(n, factor) for n in range(2000)} for factor in (2, 3)],
    }
    for name, (old, new) in changes.items():
        versions = versions_of(world, old, new)
        began = time.monotonic()
        assert versions.changes_behaviour and len(plans.of(versions, lambda: True).mutations) >= 1000
        yield Figure(f"planning the mutants of {name}", time.monotonic() - began, 2, unit="s")
