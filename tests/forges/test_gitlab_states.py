"""Who must act on a merge request, in the states that GitLab's own source shows it to have."""

import pytest

from relay_cli.forges.gitlab import forge as gitlab
from relay_cli.forges.gitlab import pipelines
from relay_cli.forges.model import PullId, Repository
from relay_cli.forges.sites import Site
from relay_cli.pulls import attention
from tests.rig.gitlab import GitLab

OTHER, MERGE = "a" * 40, "b" * 40


@pytest.fixture
def lab(tmp_path):
    """An approved merge request whose one job has passed."""
    with GitLab(tmp_path) as lab:
        lab.commit("main", {"a": "1"})
        lab.commit("topic", {"a": "2"})
        lab.head = lab._open({"source_branch": "topic", "target_branch": "main", "title": "Task"})["sha"]
        lab.approve(1)
        lab.run_job(lab.head, "test", "success")
        yield lab


def assess(lab):
    class Forge(gitlab.GitLab):
        def site(self, host):
            return Site(lab.url, lab.token)

    return attention.assess(Forge().snapshot(PullId(Repository("lab", "acme/tools", "widgets"), 1)), (), head_age=3600)


def summaries(lab):
    found = assess(lab)
    return found.ready, [item.summary for item in found.items], [item.summary for item in found.for_person]


def test_one_person_may_meet_two_rules_and_anyones_request_for_changes_counts(lab):
    lab.rules = [{"alice"}, {"alice", "bob"}]
    assert summaries(lab) == (True, [], [])
    lab.rules.append({"bob"})
    assert summaries(lab) == (False, [], [])
    lab.rules = []
    lab.request_changes(1, "bob")
    assert summaries(lab) == (False, [], [])


def test_pipeline_counts_only_if_it_tried_the_head(lab):
    unreported = (False, [], ["approved, but no check has reported"])
    lab.head_pipeline = {"sha": OTHER}
    assert summaries(lab) == unreported
    lab.head_pipeline, lab.merges[MERGE] = {"sha": MERGE, "ref": "refs/merge-requests/1/merge"}, [OTHER, OTHER]
    assert summaries(lab) == unreported
    lab.merges[MERGE] = [OTHER, lab.head]
    assert summaries(lab) == (True, [], [])
    lab.head_pipeline = {"status": "skipped"}
    assert summaries(lab) == (False, [], ["pipeline was skipped, so no job has tried this commit"])


def test_failure_goes_to_the_agent_only_if_it_could_mend_it(lab):
    lab.run_job(lab.head, "test", "failed", failure_reason="ci_quota_exceeded")
    assert summaries(lab) == (False, [], ["test could not run: ci quota exceeded"])
    lab.run_job(lab.head, "test", "failed", failure_reason="runner_system_failure")
    assert summaries(lab) == (False, ["check test failed (runner system failure)"], [])
    child = lab.run_job(OTHER, "unit", "failed")
    lab.run_job(lab.head, "test", "failed", downstream_pipeline=lab.pipeline(OTHER))
    assert [(item.check, item.job) for item in assess(lab).items] == [("test: unit", child["id"])]
    lab.head_pipeline, lab.jobs = lab.pipeline(lab.head) | {"yaml_errors": "test needs a stage"}, {}
    assert [item.report for item in assess(lab).items] == ["test needs a stage"]


@pytest.mark.parametrize("status", ["merge_time", "merge_request_blocked", "status_checks_must_pass", "title_regex"])
def test_block_that_no_commit_mends_wakes_no_agent(lab, status):
    lab.blocked_by = status
    ready, for_agent, for_person = summaries(lab)
    assert (ready, for_agent, len(for_person)) == (False, [], 1)


def test_internal_notes_and_service_accounts_reach_no_agent_and_a_second_page_does(lab):
    lab.comment(1, "The customer is Initech", path="a", line=1)["internal"] = True
    lab.comment(1, "So is this")["confidential"] = True
    for _ in range(100):
        lab.comment(1, "Coverage is 91%", by="scanner")
    lab.comment(1, "Say why")
    assert summaries(lab) == (False, ["alice commented"], ["an internal thread is open, which Relay shows to no agent"])
    assert "Initech" not in repr(assess(lab)) and "Say why" in repr(assess(lab))


def test_log_loses_its_timestamps_and_keeps_the_runners_last_word():
    lines = [" $ make", " 1 test ", "+failed", " section_start:2:cleanup_file_variables\r\x1b[0KCleaning up"]
    lines += [" section_end:3:cleanup_file_variables\r\x1b[0K", "+\x1b[31;1mERROR: Job failed: exit code 137"]
    log = "".join(f"2026-01-02T03:04:05.123456Z 01O{line}\n" for line in lines)
    assert pipelines.end_of_log(log) == "$ make\n1 test failed\nERROR: Job failed: exit code 137"
