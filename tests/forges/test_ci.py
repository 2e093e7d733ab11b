"""What Relay says of a pull request's checks, against the stand-in."""

import ssl
import subprocess

import pytest

from relay_cli.forges.github import jobs, watching
from relay_cli.forges.model import PullId, Repository
from relay_cli.pulls import attention, check_items, digests
from tests.rig.github import GitHub, fixtures

machine, hub, widgets = fixtures.machine, fixtures.hub, fixtures.widgets
PULL = PullId(Repository("github.com", "acme", "widgets"), 1)
either_token = pytest.mark.parametrize("denied", [set(), {"checks"}], ids=["classic", "fine-grained"])


@pytest.fixture
def pull(widgets):
    pull = widgets.open_pull("retry")
    pull.approve()
    return pull


def digest(head_age=0):
    snapshot = watching.read(PULL)
    return digests.write("retry", PULL, snapshot, attention.assess(snapshot, (), head_age))


def for_person(head_age=0):
    """What the person is told of a pull request that is neither ready nor work for the agent."""
    found = digest(head_age)
    assert not (found.ready or found.items)
    return "; ".join(item.summary for item in found.for_person)


@pytest.mark.slow
@pytest.mark.parametrize("sign", ["earlier commit", "workflow file"])
def test_no_check_yet_is_never_green(widgets, pull, sign):
    assert digest().ready and "green" not in digests.render(digest())
    if sign == "earlier commit":
        pull.check("test")
    widgets.commit("retry", {".github/workflows/ci.yml" if sign == "workflow file" else "more": "x"})
    assert (for_person(), for_person(check_items.CHECK_WAIT_SECONDS)) == ("", "approved, but no check has reported")
    pull.check("test")
    assert "Approved and green" in digests.render(digest())


@either_token
def test_workflow_with_no_job(hub, pull, denied):
    hub.denied = denied
    pull.check("label", workflow="Triage")
    pull.jobless_run(status="QUEUED")
    assert for_person() == ""
    pull.jobless_run(conclusion="ACTION_REQUIRED")
    assert "workflow CI waits for a person" in for_person()
    pull.jobless_run(conclusion="STARTUP_FAILURE")
    assert [item.summary for item in digest().items] == ["check workflow CI failed (startup failure)"]


def test_missing_required_check_and_required_action_go_to_the_person(widgets, pull):
    widgets.protect(checks=("e2e",))
    assert (for_person(), for_person(check_items.CHECK_WAIT_SECONDS)) == ("", "a required check has not reported: e2e")
    pull.check("e2e", "ACTION_REQUIRED", app="chromatic")
    assert "e2e waits for a person" in for_person()


@either_token
def test_thrown_out_of_the_merge_queue(hub, widgets, pull, denied):
    hub.denied = denied
    widgets.protect(queue=True)
    pull.check("test")
    pull.enqueue()
    pull.eject(reason="manual")
    assert for_person() == "removed from the merge queue (manual)"
    pull.enqueue()
    assert for_person() == ""
    pull.eject({"test": "clashes with main"})
    (item,) = digest().items
    assert (item.summary, item.log) == ("check test failed in the merge queue", "clashes with main")
    widgets.commit("retry", {"fix": "x"})
    pull.check("test")
    assert digest().ready


@either_token
def test_the_real_failures_get_the_logs(hub, pull, denied):
    hub.denied = denied
    for number in range(11):
        pull.check(f"test ({number})", "CANCELLED")
        pull.check(f"build ({number})", "FAILURE", workflow="Build")
    pull.check("test (last)", "FAILURE", log="assert 1 == 2")
    (item,) = (item for item in digest().items if "test" in item.summary)
    assert (item.summary, item.log) == ("check test (last) failed, with 11 other jobs cancelled", "assert 1 == 2")


def test_other_apps_are_quoted_and_asked_once(hub, pull):
    pull.check("sonar", "FAILURE", app="sonar", summary="# Two bugs", annotations=[("app.py", 20, "Unused")])
    pull.status("jenkins", "ERROR", "Out of disk")
    digest()
    text = digests.render(digest())
    assert "> # Two bugs\n> app.py:20: failure: Unused" in text and "> Out of disk" in text
    assert sum("/check-runs/" in request.path for request in hub.requests) == 2


def test_fine_grained_token_never_takes_what_it_cannot_read_for_green(hub, widgets, pull):
    hub.denied = {"checks"}
    widgets.protect(checks=("sonar",))
    pull.check("test")
    pull.status("jenkins")
    pull.check("sonar", "FAILURE", app="sonar")
    assert "a check failed: this token cannot read" in for_person()
    pull.check("sonar", app="sonar")
    assert digest().ready
    assert watching.pulse("github.com", [PULL]).signatures[PULL] == watching.read(PULL).signature
    hub.denied = {"checks", "actions", "statuses"}
    pull.check("test", None)
    assert for_person() == ""


def test_job_log_trusts_the_private_certificate_authority(machine, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    subprocess.run([*make, *subject], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with GitHub(tmp_path / "github", tls=tls) as hub:
        machine.set_api_urls({"github.com": hub.url})
        monkeypatch.setenv("GH_TOKEN", hub.token)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        repo = hub.create_repo("acme/widgets")
        for branch in ("main", "retry"):
            repo.commit(branch, {branch: "x"})
        job = repo.open_pull("retry").check("test", "FAILURE", log="boom")
        assert jobs.log_end(PULL.repository, job.id) == "boom"
