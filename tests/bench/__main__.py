"""Measure the topics that are named, or all of them, print a table, and exit 1 on a miss."""

import argparse
import pkgutil
import sys
import tempfile
from importlib import import_module

from rich.console import Console
from rich.table import Table

from tests import bench
from tests.rig.world import World

TOPICS = [module.name for module in pkgutil.iter_modules(bench.__path__) if not module.name.startswith("_")]


def measure(topic):
    print(f"Measuring {topic}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="relay-bench-", dir="/var/tmp") as folder, World(folder) as world:
        return list(import_module(f"tests.bench.{topic}").figures(world))


def row(figure):
    baseline = "" if figure.baseline is None else f"{figure.baseline:.1f} {figure.unit}"
    unit = "×" if baseline else f" {figure.unit}"
    measured, value, target = f"{figure.measured:.1f} {figure.unit}", f"{figure.value:.2f}", f"≤ {figure.target:g}"
    return figure.name, measured, baseline, value + unit, target + unit, "ok" if figure.ok else "[red]MISS"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="NAME", help=", ".join(TOPICS))
    topics = parser.parse_args().topics or TOPICS
    if unknown := [name for name in topics if name not in TOPICS]:
        parser.error(f"no topic {unknown[0]}: choose from {', '.join(TOPICS)}")
    figures = [figure for topic in topics for figure in measure(topic)]
    table = Table("figure", "measured", "baseline", "ratio/value", "target", "", box=None)
    for figure in figures:
        table.add_row(*row(figure))
    Console(width=140).print(table)
    sys.exit(0 if all(figure.ok for figure in figures) else 1)


if __name__ == "__main__":
    main()
