"""What a flow adds to its steps."""

import subprocess
import time

from tests.bench import Figure
from tests.rig import flows
from tests.rig.world import RELAY


def figures(world):
    def milliseconds(*argv, rounds=3):
        def once():
            began = time.perf_counter()
            subprocess.run(argv, env=world.env, cwd=world.repo, check=True, capture_output=True)
            return (time.perf_counter() - began) * 1000

        return min(once() for _ in range(rounds))

    def flow(steps, rounds=3):
        flows.define(world, steps)
        return milliseconds(RELAY, "flow", "run", "flow.py", rounds=rounds)

    def chain(count):
        return f'f"s{{n}}": step.script(run="true", depends_on=[f"s{{n - 1}}"][:n]) for n in range({count})'

    def fan(count):
        return f'"p": step.parallel(branches=list("abcd"[:{count}])), **{{n: step.script(run="sleep 1") for n in "abcd"[:{count}]}}'

    one, bare = flow(chain(1)), milliseconds("/bin/sh", "-c", "true", rounds=20)
    hundred, thousand = (flow(chain(101)) - one) / 100, (flow(chain(1001), rounds=1) - one) / 1000
    yield Figure("flow: overhead a script step", hundred - bare, target=15)
    yield Figure("flow: time a step, at 1,000 / at 100", thousand, target=1.5, baseline=hundred)
    yield Figure("flow: four 1 s branches / one", flow(fan(4)), target=1.3, baseline=flow(fan(1)))
