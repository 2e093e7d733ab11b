"""When a later commit, which only adds lines to a test file, may build on an earlier proof."""

import pytest

from relay_cli.proof import earlier
from relay_cli.proof.model import Report
from relay_cli.proof.store import Results
from tests.proof.reading import versions_of
from tests.proof.sample import FIX_TEST, RATE_TEST, RETURNS_EARLY, TESTS

PATH = "tests/test_client.py"


@pytest.mark.parametrize(
    ("later", "stands"),
    [
        (RATE_TEST + FIX_TEST, True),
        (RETURNS_EARLY, False),
        (RATE_TEST + "\n\ndef test_rate():\n    client.rate()\n", False),
        (RATE_TEST + "\n\nclient.patched = True\n", False),
    ],
    ids=["a new test", "returns early", "takes its name", "more than tests"],
)
def test_earlier_proof_stands_only_if_the_file_gains_nothing_but_tests(world, later, stands):
    versions = versions_of(world, {PATH: TESTS + RATE_TEST}, {PATH: TESTS + later})
    results = Results(report=Report(observations=[], is_final=True), tree=versions.old)
    assert earlier.usable(versions, results) == ((results, [PATH]) if stands else None)
