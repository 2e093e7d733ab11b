"""Which changes raise a doubt about their lines, which are only marked, and how each line is accounted for."""

import sys

import pytest

from tests.proof.sample import BASE, CODE, FIX, FIX_TEST, TESTS, facts, kinds

pytestmark = pytest.mark.slow

SHOP = """\
import logging

log = logging.getLogger(__name__)


def price(total, is_member):
    if total < 0:
        raise ValueError("negative")
    discount = 10 if is_member else 0
    shipping = 0 if total >= 50 else 5
    return total - discount + shipping
"""
SHOP_TESTS = """\
import pytest

import client


def test_price():
    assert client.price(100, True) == 90
    assert client.price(20, False) == 25
"""
REFUSES = "\n\ndef test_negative():\n    with pytest.raises(ValueError):\n        client.price(-1, False)\n"
FIFTEEN = SHOP_TESTS.replace("== 90", "== 85")
VIEW = """\
from auth import LoginRequired, View


class Orders(LoginRequired, View):
    def get(self):
        rows = [1, 2]
        return rows
"""
AUTH = "class View:\n    def serve(self, user):\n        return self.get()\n\n\nclass LoginRequired:\n    def serve(self, user):\n        return self.get() if user else 403\n"
VIEW_TESTS = "import client\n\n\ndef test_orders():\n    assert client.Orders().serve('ann') == [1, 2]\n"


def proof_of(prove, old, old_tests, new, new_tests=None, **more):
    return prove(new, new_tests or old_tests, base={"client.py": old, "tests/test_client.py": old_tests, **more})


def untested(proof):
    return [doubt for doubt in proof["doubts"] if doubt["kind"] == "untested"]


def states(proof):
    return {line["line"]: line["state"] for line in proof["lines"] if line["path"] == "client.py"}


def test_boundary_that_moves_in_the_hunk_of_a_tested_fix_is_doubted_and_shown(prove):
    proof = proof_of(prove, SHOP, SHOP_TESTS, SHOP.replace("10", "15").replace(">= 50", "> 50"), FIFTEEN)
    (doubt,) = untested(proof)
    assert doubt["lines"] == [[10, 10]] and doubt["open"]
    assert doubt["shown"] == ["- shipping = 0 if total >= 50 else 5", "+ shipping = 0 if total > 50 else 5"]
    assert proof["tally"] == "2 changed lines: 1 guarded by tests, 1 to read"
    assert proof["lines"][0]["tests"] == ["tests/test_client.py::test_price"]
    (breaks,) = (doubt for doubt in proof["doubts"] if doubt["kind"] == "breaks")
    assert breaks["shown"] == ["- assert client.price(100, True) == 90", "+ assert client.price(100, True) == 85"]


def test_branch_that_no_test_reaches_is_doubted(prove):
    branches = "    if total > 500:\n        total -= 50\n    elif total == 13:\n        total = 12\n    discount ="
    tests = f"{SHOP_TESTS}\n\ndef test_bulk():\n    assert client.price(600, False) == 550\n"
    proof = proof_of(prove, SHOP, SHOP_TESTS, SHOP.replace("    discount =", branches), tests)
    (doubt,) = untested(proof)
    assert doubt["text"] == "No test runs this line of price()." and doubt["shown"] == ["+ total = 12"]
    assert states(proof) == {9: "marked", 10: "guarded", 11: "marked", 12: "not run"}
    assert "client.py:9: every test passes with the boundary of `>` moved" in proof["leads"]


def test_view_that_loses_its_mixin_in_a_refactor_is_doubted(prove):
    new = "from auth import View\n\n\nclass Orders(View):\n    def get(self):\n        return [1, 2]\n"
    proof = proof_of(prove, VIEW, VIEW_TESTS, new, **{"auth.py": AUTH})
    assert kinds(proof) == ["unproved", "untested"]
    assert untested(proof)[0]["shown"] == ["- class Orders(LoginRequired, View):", "+ class Orders(View):"]


def test_removed_guard_is_doubted_where_it_stood(prove):
    new = SHOP.replace('    if total < 0:\n        raise ValueError("negative")\n', "").replace("10", "15")
    (doubt,) = untested(proof_of(prove, SHOP, SHOP_TESTS, new, FIFTEEN))
    assert doubt["lines"] == [[7, 7]] and doubt["shown"] == ["- if total < 0:", '- raise ValueError("negative")']


def test_function_whose_result_no_test_looks_at_is_doubted(prove):
    new = f"{SHOP}\n\ndef paid(orders):\n    return [order for order in orders if not order['paid']]\n"
    tests = f"{SHOP_TESTS}\n\ndef test_paid():\n    assert client.paid([{{'paid': True}}]) is not None\n"
    (doubt,) = untested(proof_of(prove, SHOP, SHOP_TESTS, new, tests))
    assert doubt["text"] == "Every test still passes when paid() returns something else."


def test_sound_refactor_raises_only_unproved(prove):
    new = """\
import logging

log = logging.getLogger(__name__)
FREE_FROM = 50


def _check(amount):
    if amount < 0:
        raise ValueError("negative")


def _shipping(amount):
    log.debug("shipping for %s", amount)
    return 0 if amount >= FREE_FROM else 5


def price(total, is_member):
    _check(total)
    rebate = 10 if is_member else 0
    return total - rebate + _shipping(total)
"""
    proof = proof_of(prove, SHOP, SHOP_TESTS + REFUSES, new)
    assert [doubt["kind"] for doubt in proof["doubts"]] == ["unproved"] and states(proof)[13] == "inert"


HIDDEN = {
    "on import": ("def rate():\n    return 3\n\n\nRATE = rate()\n", "client.rate()", "client.RATE == 3"),
    "behind a cache": ("import functools\n\n\n@functools.cache\ndef rate():\n    return 3\n", "client.rate()", "client.rate() == 3"),
    "in a child process": ("def rate():\n    return 3\n", "client.rate()", f"__import__('subprocess').getoutput('{sys.executable} -c \"import client; print(client.rate())\"') == '3'"),
    "in a closure": ("def make():\n    def inner():\n        return 3\n    return inner\n\n\nrate = make()\n", "client.rate()", "client.rate() == 3"),
}  # fmt: skip


@pytest.mark.parametrize("name", HIDDEN)
def test_forks_and_fresh_processes_agree(world, prove, name):
    code, first, second = HIDDEN[name]
    tests = f"{TESTS}\n\ndef test_a():\n    {first}\n\n\ndef test_b():\n    assert {second}\n"
    forked = prove(f"{CODE}\n\n{code}", tests)
    # No process with a second thread is forked.
    thread = "import threading, time\nthreading.Thread(target=time.sleep, args=[99], daemon=True).start()\n"
    world.commit({"conftest.py": thread})
    fresh = world.json("prove", code=None)
    results = [
        [(fact["lines"], fact["kind"], fact["outcome"]) for fact in facts(each, "broken")] for each in (forked, fresh)
    ]
    assert results[0] == results[1] and not untested(forked)
    assert ("result", "caught") in [(kind, outcome) for _, kind, outcome in results[0]]


def test_test_that_needs_the_one_before_it_catches_nothing(prove):
    tests = f"{TESTS}\n\nseen = []\n\n\ndef test_a():\n    seen.append(1)\n\n\ndef test_b():\n    client.rate()\n    assert seen\n"
    assert kinds(prove(f"{CODE}\n\ndef rate():\n    return 3\n", tests)) == ["untested"]


def test_later_commit_runs_only_the_tests_that_it_adds_and_none_for_docs(world, prove):
    weak = f"{TESTS}{FIX_TEST}\n\ndef test_rate():\n    client.rate()\n"
    slow = "import os\n\n\ndef test_other():\n    assert not os.getenv('AGAIN')\n"
    assert kinds(prove(f"{FIX}\n\ndef rate():\n    return 3\n", weak, base={"tests/test_other.py": slow})) == [
        "untested"
    ]
    world.commit({"tests/test_client.py": f"{weak}\n\ndef test_three():\n    assert client.rate() == 3\n"})
    assert world.json("prove", env={"AGAIN": "1"})["verdict"] == "proved"
    world.commit({"README.md": "More\n"})
    assert "Running" not in world.relay("prove").stderr


RATE_TEST = "\n\ndef test_rate():\n    rate = client.rate()\n    assert rate == 3\n"


@pytest.mark.parametrize(
    "later",
    [
        "\n\ndef test_first():\n    pass\n" + RATE_TEST.replace("    assert", "    return\n    assert"),
        RATE_TEST + "\n\ndef test_rate():\n    client.rate()\n",
    ],
    ids=["returns early", "takes its name"],
)
def test_later_commit_that_only_adds_lines_but_silences_a_test_is_tried_anew(world, prove, later):
    assert kinds(prove(f"{CODE}\n\ndef rate():\n    return 3\n", TESTS + RATE_TEST)) == []
    world.commit({"tests/test_client.py": TESTS + later})
    assert kinds(world.json("prove", code=1)) == ["untested"]


def test_generated_code_and_migrations_need_no_test(prove):
    function = "def f():\n    return 1\n"
    files = {
        "api.py": f"# Generated by a tool. Do not edit.\n{function}",
        "made/b.py": function,
        "shop/migrations/0002_b.py": function,
    }
    proof = prove(FIX, TESTS + FIX_TEST, base={".gitattributes": "made/** linguist-generated\n"}, **files)
    assert proof["verdict"] == "proved" and proof["tally"] == "8 changed lines: 1 guarded by tests, 7 inert, 0 to read"


def test_each_edit_to_a_template_is_undone_alone(prove):
    page = "<h1>Shop</h1>\n<p>-</p>\n<a href='{% url \"cart\" %}'>\n"
    test = "\n\ndef test_page():\n    assert 'Store' in open('templates/a.html').read()\n"
    edited = {"templates/a.html": page.replace("Shop", "Store").replace("cart", "gone")}
    (doubt,) = untested(prove(CODE, TESTS + test, base={"templates/a.html": page}, **edited))
    assert doubt["open"] and doubt["lines"] == [[3, 3]]


def test_report_opens_with_the_sum_and_doubts_are_annotations_under_actions(world, branch):
    branch(
        BASE,
        {
            "client.py": FIX.replace("attempts=3", "attempts=3, wait=0").replace("< 400", "<= 400"),
            "tests/test_client.py": TESTS + FIX_TEST,
        },
    )
    done = world.relay("prove", "--markdown", code=1, env={"GITHUB_ACTIONS": "true"})
    assert done.stdout.startswith("**3 changed lines: 1 guarded by tests, 1 inert, 1 to read**: `client.py:11`")
    assert "`fetch` in client.py takes `(send, attempts=3, wait=0)`" in done.stdout
    assert "::error file=client.py,line=11,title=untested-" in done.stderr


def test_later_commit_that_adds_more_than_tests_to_a_test_file_is_tried_anew(world, prove):
    def runs_of_old_tests():
        return len(list(world.relay_home.glob("proofs/*/*/old-tests-*.log")))

    tests = f"{TESTS}\n\ndef test_rate():\n    assert client.rate() == 3\n"
    prove(f"{CODE}\n\ndef rate():\n    return 3\n", tests)
    world.commit({"tests/test_client.py": f"{tests}\n\nclient.patched = True\n"})
    world.json("prove", code=None)
    assert runs_of_old_tests() == 2


def test_fix_of_an_undefined_variable_is_proved_by_the_test_that_met_it(prove):
    broken, fixed = (f"{CODE}\n\ndef rate(percent):\n    return {name} / 100\n" for name in ("precent", "percent"))
    proof = prove(fixed, f"{TESTS}\n\ndef test_rate():\n    assert client.rate(50) == 0.5\n", {"client.py": broken})
    assert facts(proof, "old code")[0]["failed"] == ["tests.test_client.test_rate"]


def test_function_that_no_test_calls_raises_one_doubt(prove):
    proof = prove(f"{CODE}\n\ndef reset(cart):\n    cart.clear()\n")
    assert [doubt["text"] for doubt in untested(proof)] == ["No test runs this line of reset()."]


def test_benchmark_that_no_test_depends_on_is_inert(world, prove):
    tests = f"{TESTS}\n\ndef test_rate():\n    assert client.rate() == 3\n"
    proof = prove(f"{CODE}\n\ndef rate():\n    return 3\n", tests, **{"benchmarks/speed.py": "import client\n"})
    assert (proof["verdict"], proof["doubts"], proof["to_read"]) == ("proved", [], [])
    assert not list(world.relay_home.glob("proofs/*/*/spoilt-*.log"))


def test_code_for_another_python_is_to_read_but_raises_no_doubt_of_its_own(prove):
    proof = prove(f"{CODE}\n\nimport sys\nif sys.version_info >= (4,):\n    def reset(cart):\n        cart.clear()\n")
    assert kinds(proof) == ["unproved"] and proof["to_read"]


def test_old_tests_that_meet_one_changed_signature_share_a_doubt(prove):
    def files(more):
        tests = "".join(f"\n\ndef test_{name}():\n    assert client.rate({more}) == 3\n" for name in "ab")
        return f"{CODE}\n\ndef rate({more and 'unused'}):\n    return 3\n", TESTS + tests

    old = dict(zip(("client.py", "tests/test_client.py"), files("1"), strict=True))
    (doubt,) = (each for each in prove(*files(""), old)["doubts"] if each["kind"] == "breaks")
    assert doubt["tests"] == ["tests.test_client.test_a", "tests.test_client.test_b"]


def test_code_in_a_folder_named_as_for_benchmarks_is_source_if_a_test_loads_it(world, prove):
    code = "def bonus(score):\n    return 1 if score >= 50 else 0\n"
    tests = f"{TESTS}\n\ndef test_bonus():\n    from performance.review import bonus\n    assert bonus(90) == 1\n"
    base = {"performance/review.py": code, "tests/test_client.py": tests}
    proof = prove(base=base, **{"performance/review.py": code.replace(">=", ">")})
    assert [doubt["path"] for doubt in untested(proof)] == ["performance/review.py"] and not proof["holds"]
    world.commit({"tests/test_more.py": "def test_more():\n    assert 1\n"})
    assert [doubt["path"] for doubt in untested(world.json("prove", code=1))] == ["performance/review.py"]
