"""Readiness and capacity, over any plan and any order of events."""

import os
import tempfile
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relay_cli.errors import RelayError
from relay_cli.mail import mailbox
from relay_cli.programs import model, needs, pools
from relay_cli.programs.children import Child
from relay_cli.programs.model import Contract, Decision, Item, ProgramPlan

REFS = ["api@v1", "api@v2"]
quick = settings(max_examples=60)


def some(values):
    return st.lists(st.sampled_from(values), unique=True, max_size=2) if values else st.just([])


@st.composite
def plans(draw):
    ids = [f"w{number}" for number in range(1, draw(st.integers(1, 12)) + 1)]
    items = [
        Item(
            id=item,
            title="Part",
            repo="/repo",
            agent="claude",
            priority=draw(st.sampled_from(["P0", "P2"])),
            status=draw(st.sampled_from(["pending"] * 3 + ["merged", "dispatched", "in-review", "cancelled"])),
            blocked=draw(st.sampled_from([None, None, None, "no design"])),
            depends_on=draw(some(ids[:index])),
            contracts=draw(some(REFS)),
        )
        for index, item in enumerate(ids)
    ]
    verdicts = st.sampled_from(["approved", "approved", "pending", "rejected"])
    return ProgramPlan(
        **dict.fromkeys(("slug", "title", "repo", "agent", "created"), "shop"),
        status=draw(st.sampled_from(["active"] * 4 + ["draft", "pending-approval", "held"])),
        max_building=draw(st.integers(1, 4)),
        items=items,
        contracts=[Contract(name="api", version=version, sha256="", status=draw(verdicts)) for version in (1, 2)],
        decisions=[
            Decision(id=f"d{number}", question="?", opened="", item=item, answer=draw(st.sampled_from([None, "Yes"])))
            for number, item in enumerate(draw(some([*ids, None])), 1)
        ],
    )


@quick
@given(plans(), some(REFS))
def test_item_is_ready_exactly_when_nothing_stands_in_its_way(plan, altered):
    merged = {item.id for item in plan.items if item.status == "merged"}
    approved = {contract.ref for contract in plan.contracts if contract.status == "approved"} - set(altered)
    approved -= {"api@v1" for each in plan.contracts if each.version == 2 and each.status != "rejected"}
    undecided = {decision.item for decision in plan.decisions if not decision.answer}
    free = [
        item
        for item in plan.items
        if (plan.status, item.status, item.blocked) == ("active", "pending", None)
        and not undecided & {None, item.id}
        and merged >= set(item.depends_on)
        and approved >= set(item.contracts)
    ]
    queue = model.queue(plan, altered)
    assert queue.ready == sorted(free, key=lambda item: item.priority)
    listed = [*queue.ready, *queue.active, *(item for item, reasons in queue.blocked if reasons)]
    assert sorted(item.id for item in listed) == sorted(item.id for item in plan.items if not item.is_over)


@quick
@given(plans())
def test_lead_is_offered_the_first_ready_items_that_fit_beside_those_being_built(plan):
    queue = model.queue(plan)
    found = needs.of(plan, queue, {item.id: Child(warning="unreadable") for item in queue.active})
    offered = [need.command.split()[-1] for need in found if "dispatch" in need.command]
    building = [item for item in plan.items if item.status == "dispatched"]
    assert offered == [item.id for item in queue.ready][: max(0, plan.max_building - len(building))]


@quick
@given(plans(), st.data())
def test_dependency_is_refused_exactly_when_it_closes_a_cycle(plan, data):
    def reaches(start):
        return start is item or any(reaches(plan.item(below)) for below in start.depends_on)

    item, other = (data.draw(st.sampled_from(plan.items)) for _ in range(2))
    is_cycle = reaches(other)
    item.depends_on.append(other.id)
    if is_cycle:
        with pytest.raises(RelayError, match="cycle"):
            model.check_references(plan, item)
    else:
        model.check_references(plan, item)
        assert item.depends_on.count(other.id) == 1


@settings(max_examples=30)
@given(st.integers(1, 3), st.lists(st.tuples(st.booleans(), st.sampled_from("abcde")), min_size=6, max_size=20))
def test_slots_go_first_come_first_served_and_each_that_waited_is_told(limit, events):
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, RELAY_HOME=home):
        pools.set_limit("shop", limit)
        line, told = [], []
        for leaves, slug in events:
            if leaves and slug in line:
                told += line[limit : limit + 1] if slug in line[:limit] else []
                line.remove(slug)
                pools.release("shop", slug)
            else:
                line += [slug] * (slug not in line)
                assert pools.take("shop", slug) == (slug in line[:limit])
            pool = pools.read("shop")
            assert (pool.holders, pool.waiting) == (line[:limit], line[limit:])
        assert all(mailbox.count(slug) == told.count(slug) for slug in "abcde")
