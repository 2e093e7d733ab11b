"""Which changes raise a doubt about their lines, which are only marked, and how each line is accounted for."""

import sys

import pytest

from tests.proof.sample import BASE, CODE, FIX, FIX_TEST, RATE_TEST, RETURNS_EARLY, TESTS, facts, kinds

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
VIEW_TESTS = "import views\n\n\ndef test_orders():\n    assert views.Orders().serve('ann') == [1, 2]\n"


def untested(proof):
    return [doubt for doubt in proof["doubts"] if doubt["kind"] == "untested"]


def states(proof):
    return {line["line"]: line["state"] for line in proof["lines"] if line["path"] == "client.py"}


def test_boundary_guard_and_template_line_that_go_with_tested_edits_are_each_doubted_and_shown(prove):
    page = "<h1>Shop</h1>\n<p>-</p>\n<a href='{% url \"cart\" %}'>\n"
    base = {"client.py": SHOP, "tests/test_client.py": SHOP_TESTS, "till.py": SHOP, "templates/a.html": page}
    more = {
        "till.py": SHOP.replace('    if total < 0:\n        raise ValueError("negative")\n', "").replace("10", "15"),
        "tests/test_till.py": FIFTEEN.replace("client", "till"),
        "templates/a.html": page.replace("Shop", "Store").replace("cart", "gone"),
        "tests/test_page.py": "def test_page():\n    assert 'Store' in open('templates/a.html').read()\n",
    }
    proof = prove(SHOP.replace("10", "15").replace(">= 50", "> 50"), FIFTEEN, base, **more)
    boundary, link, guard = sorted(untested(proof), key=lambda doubt: doubt["path"])
    assert boundary["lines"] == [[10, 10]] and boundary["open"]
    assert boundary["shown"] == ["- shipping = 0 if total >= 50 else 5", "+ shipping = 0 if total > 50 else 5"]
    assert link["lines"] == [[3, 3]] and link["open"]
    assert guard["lines"] == [[7, 7]] and guard["shown"] == ["- if total < 0:", '- raise ValueError("negative")']
    assert proof["tally"] == "5 changed lines: 3 guarded by tests, 2 to read, and 1 removal to read"
    assert proof["lines"][0]["tests"] == ["tests/test_client.py::test_price"]
    (breaks,) = (doubt for doubt in proof["doubts"] if doubt["kind"] == "breaks")
    assert breaks["shown"] == ["- assert client.price(100, True) == 90", "+ assert client.price(100, True) == 85"]


def test_branch_that_no_test_reaches_is_doubted(prove):
    branches = "    if total > 500:\n        total -= 50\n    elif total == 13:\n        total = 12\n    discount ="
    tests = f"{SHOP_TESTS}\n\ndef test_bulk():\n    assert client.price(600, False) == 550\n"
    proof = prove(
        SHOP.replace("    discount =", branches), tests, {"client.py": SHOP, "tests/test_client.py": SHOP_TESTS}
    )
    (doubt,) = untested(proof)
    assert doubt["text"] == "No test runs this line of price()." and doubt["shown"] == ["+ total = 12"]
    assert states(proof) == {9: "marked", 10: "guarded", 11: "marked", 12: "not run"}
    assert "client.py:9: every test passes with the boundary of `>` moved" in proof["leads"]


UNGUARDED = """

def paid(orders):
    return [order for order in orders if not order["paid"]]


def rate():
    return 3


def reset(cart):
    cart.clear()


def colour(status):
    return "ok" if status < 400 else "error"
"""
WEAK_TESTS = """

def test_does_not_look_at_the_result():
    assert client.paid([{"paid": True}]) is not None


seen = []


def test_comes_first():
    seen.append(1)


def test_needs_the_one_before_it():
    client.rate()
    assert seen
"""


def test_new_function_that_is_not_looked_at_or_not_called_raises_one_doubt_even_as_a_copy(prove):
    proof = prove(FIX + UNGUARDED, TESTS + FIX_TEST + WEAK_TESTS)
    assert kinds(proof) == ["untested"] * 4
    assert sorted(doubt["text"] for doubt in untested(proof)) == [
        "Every test still passes when paid() returns something else.",
        "Every test still passes when rate() returns something else.",
        "No test runs this line of colour().",  # a copy of label()
        "No test runs this line of reset().",
    ]


def test_refactor_is_unproved_and_only_the_view_that_loses_its_mixin_is_untested(prove):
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
    view = "from auth import View\n\n\nclass Orders(View):\n    def get(self):\n        return [1, 2]\n"
    base = {"client.py": SHOP, "tests/test_client.py": SHOP_TESTS + REFUSES}
    base |= {"views.py": VIEW, "auth.py": AUTH, "tests/test_views.py": VIEW_TESTS}
    proof = prove(new, base=base, **{"views.py": view})
    assert kinds(proof) == [doubt["kind"] for doubt in proof["doubts"]] == ["unproved", "untested"]
    assert untested(proof)[0]["shown"] == ["- class Orders(LoginRequired, View):", "+ class Orders(View):"]
    assert states(proof)[13] == "inert"


HIDDEN = {  # by module: its code, and what its second test asserts after the first has called rate()
    "on_import": ("def rate():\n    return 3\n\n\nRATE = rate()\n", "module.RATE == 3"),
    "behind_a_cache": ("import functools\n\n\n@functools.cache\ndef rate():\n    return 3\n", "module.rate() == 3"),
    "in_a_child": ("def rate():\n    return 3\n", f"__import__('subprocess').getoutput('{sys.executable} -c \"import in_a_child; print(in_a_child.rate())\"') == '3'"),
    "in_a_closure": ("def make():\n    def inner():\n        return 3\n    return inner\n\n\nrate = make()\n", "module.rate() == 3"),
}  # fmt: skip


def test_forks_and_fresh_processes_agree(world, prove):
    def results(proof):
        return [(fact["path"], fact["lines"], fact["kind"], fact["outcome"]) for fact in facts(proof, "broken")]

    tests = "import {} as module\n\n\ndef test_a():\n    module.rate()\n\n\ndef test_b():\n    assert {}\n"
    files = {f"{name}.py": f"LIMIT = 1\n{code}" for name, (code, _) in HIDDEN.items()}
    base = dict.fromkeys(files, "LIMIT = 1\n")
    files |= {f"tests/test_{name}.py": tests.format(name, claim) for name, (_, claim) in HIDDEN.items()}
    forked = prove(base=base, **files)
    # No process with a second thread is forked.
    thread = "import threading, time\nthreading.Thread(target=time.sleep, args=[99], daemon=True).start()\n"
    world.commit({"conftest.py": thread})
    assert results(forked) == results(world.json("prove", code=None)) and not untested(forked)
    assert {path for path, _, *result in results(forked) if result == ["result", "caught"]} == set(base)


def test_mutants_are_put_in_their_places_where_git_changes_line_ends(prove):
    code = "\n" * 10 + "def rate():\n    a = 3333\n    return 1\n"
    tests = "import client\n\n\ndef test_rate():\n    assert client.rate() == 1\n"
    base = {"client.py": code.replace("return 1", "pass"), ".gitattributes": "*.py text eol=crlf\n"}
    proof = prove(code, tests, base=base | {"tests/test_client.py": "import client\n"})
    forks = [fact for fact in facts(proof, "broken") if "forks" in fact["log"]]
    assert [(fact["kind"], fact["outcome"]) for fact in forks] == [("result", "caught")] and not kinds(proof)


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


def test_later_commit_that_only_adds_lines_but_silences_a_test_is_tried_anew(world, prove):
    assert kinds(prove(f"{CODE}\n\ndef rate():\n    return 3\n", TESTS + RATE_TEST)) == []
    world.commit({"tests/test_client.py": TESTS + RETURNS_EARLY})
    assert kinds(world.json("prove", code=1)) == ["untested"]


def test_generated_code_migrations_and_a_benchmark_that_no_test_depends_on_are_inert(world, prove):
    function = "def f():\n    return 1\n"
    files = {
        "api.py": f"# Generated by a tool. Do not edit.\n{function}",
        "made/b.py": function,
        "shop/migrations/0002_b.py": function,
        "benchmarks/speed.py": "import client\n",
    }
    proof = prove(FIX, TESTS + FIX_TEST, base={".gitattributes": "made/** linguist-generated\n"}, **files)
    assert (proof["verdict"], proof["doubts"], proof["to_read"]) == ("proved", [], [])
    assert proof["tally"] == "9 changed lines: 1 guarded by tests, 8 inert, 0 to read"
    assert not list(world.relay_home.glob("proofs/*/*/spoilt-*.log"))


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


def test_fix_of_an_undefined_variable_is_proved_by_the_test_that_met_it(prove):
    broken, fixed = (f"{CODE}\n\ndef rate(percent):\n    return {name} / 100\n" for name in ("precent", "percent"))
    proof = prove(fixed, f"{TESTS}\n\ndef test_rate():\n    assert client.rate(50) == 0.5\n", {"client.py": broken})
    assert facts(proof, "old code")[0]["failed"] == ["tests.test_client.test_rate"]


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
