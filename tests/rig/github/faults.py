"""Ways for the service to misbehave.

`match` is a regular expression, searched for in "METHOD /path", which for GraphQL is followed by the query.
A fault strikes the next `times` matching calls (None: all), or with `fraction` a seeded share of them all.
With `after`, the request takes effect first and only its answer is spoiled.
"""

import random
import re
from dataclasses import dataclass, field


@dataclass
class Fault:
    kind: str
    match: str
    times: int | None = 1
    fraction: float | None = None
    seed: int = 0
    after: bool = False
    status: int = 502
    retry_after: int | None = None
    struck: int = 0
    dice: random.Random = field(init=False)

    def __post_init__(self):
        self.dice = random.Random(self.seed)

    def strikes(self, text):
        if not re.search(self.match, text):
            return False
        if self.fraction is not None:
            hit = self.dice.random() < self.fraction
        else:
            hit = self.times is None or self.struck < self.times
        self.struck += hit
        return hit


class Faults:
    def __init__(self):
        self._faults = []

    def fail(self, match="", status=502, **options):
        return self._add("fail", match, status=status, **options)

    def throttle(self, match="", retry_after=60, status=403, **options):
        """A secondary rate limit."""
        return self._add("throttle", match, status=status, retry_after=retry_after, **options)

    def hang(self, match="", **options):
        """Never answer."""
        return self._add("hang", match, **options)

    def drop(self, match="", **options):
        """Close the connection without an answer."""
        return self._add("drop", match, **options)

    def cut(self, match="", **options):
        """Apply the request, and close the connection halfway through the answer."""
        return self._add("cut", match, after=True, **options)

    def break_field(self, match, **options):
        """Fail part of a GraphQL answer. Here `match` is searched for in a path such as `a.pullRequest.reviews`."""
        return self._add("field", match, **options)

    def clear(self):
        self._faults = []

    def for_request(self, text):
        return next((fault for fault in self._faults if fault.kind != "field" and fault.strikes(text)), None)

    def for_field(self, path):
        return next((f for f in self._faults if f.kind == "field" and f.strikes(".".join(map(str, path)))), None)

    def _add(self, kind, match, **options):
        self._faults.append(Fault(kind, match, **options))
        return self._faults[-1]
