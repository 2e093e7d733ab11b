"""`make bench`: Relay's speed, against baselines that are measured in the same run.

Each public module here is a topic. Its `figures(world)` gets a fresh `World` and yields `Figure`s.
"""

import resource
import subprocess
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """`target` is the most that is allowed: of the ratio if there is a baseline, else of the measure itself."""

    name: str
    measured: float
    target: float
    baseline: float | None = None
    unit: str = "ms"

    @property
    def value(self):
        return self.measured if self.baseline is None else self.measured / self.baseline

    @property
    def ok(self):
        return self.value <= self.target


def typical(rounds):
    """Of rounds that each start with a time and its baseline, the one of the median ratio.

    A machine's speed drifts, so only times that were taken together can be compared.
    """
    return sorted(rounds, key=lambda times: times[0] / times[1])[len(rounds) // 2]


def cpu_ms(*commands, env, cwd, stdin="", rounds=30):
    """The least CPU time that each command took. They take turns, so that a busy machine slows them all alike."""

    def once(argv):
        before = _children_cpu()
        done = subprocess.run(argv, env=env, cwd=cwd, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0 and not done.stderr, f"{argv} exited {done.returncode}: {done.stderr}"
        return (_children_cpu() - before) * 1000

    for argv in commands:  # this run caches the bytecode
        once(argv)
    samples = [[once(argv) for argv in commands] for _ in range(rounds)]
    return [min(times) for times in zip(*samples, strict=True)]


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
