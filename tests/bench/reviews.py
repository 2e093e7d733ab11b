"""What a review costs GitHub when nothing has changed, and how anchoring grows with the diff."""

import time

from relay_cli.reviews import anchors
from relay_cli.reviews.records import Remark
from tests.bench import Figure
from tests.rig.reviewer import Reviewing, finding


def figures(world):
    review = Reviewing(world)
    review.round(finding(2, "Wrong"))
    world.github.requests.clear()
    review.round(finding(2, "Wrong"))
    yield Figure("review and publish again, same head", len(world.github.requests), target=3, unit="requests")
    yield Figure("anchoring, a file: 3,000 / 300 files", us_a_file(3000), 1.5, baseline=us_a_file(300), unit="µs")


def us_a_file(count):
    hunks = "".join(f"@@ -{line} +{line} @@\n-old\n+new\n" for line in (10, 20, 30))
    patch = "".join(f"diff --git a/{n}.py b/{n}.py\n--- a/{n}.py\n+++ b/{n}.py\n{hunks}" for n in range(count))
    remarks = [Remark(body="Why?", head="abc", path=f"{n}.py", line=30) for n in range(count)]

    def once():
        before = time.process_time()
        files = anchors.index(patch)
        assert all(anchors.place(remark, files) for remark in remarks)
        return time.process_time() - before

    return min(once() for _ in range(15)) * 1e6 / count
