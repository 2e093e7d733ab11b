"""Ask about a condition again and again, without taking the processor from what is being waited for."""

import time


def answers(condition):
    """Yield the condition's value for ever. The longer it took to find, the longer the pause before the next."""
    while True:
        began = time.monotonic()
        value = condition()
        cost = time.monotonic() - began
        yield value
        time.sleep(min(max(0.05, 9 * cost), 0.5))
