"""Which pull request is meant, where it is checked out, and clearing it away."""

import base64
import os
import shutil
from pathlib import Path

import pytest

from relay_cli.forges.model import Repository
from relay_cli.reviews import checkouts
from tests.rig.reviewer import CODE, Reviewing, finding, verdict
from tests.rig.world import write


@pytest.mark.slow
def test_outside_a_clone_survives_a_wiped_temporary_folder(world):
    # Git ignores a filter when it clones from a plain path.
    world.git("config", "--global", f"url.file://{world.github.root}/acme/.insteadOf", "https://github.com/acme/")
    review = Reviewing(world, cwd=world.root)
    review.round(finding(2, "Wrong"))
    private = review.temporary / "relay-reviews"
    clone = private / "github.com/acme/widgets"
    assert review.checkout == clone / ".worktrees/review-pr-1"
    assert private.stat().st_mode & 0o777 == 0o700
    assert world.git("config", "remote.origin.partialclonefilter", cwd=clone) == "blob:none"
    assert list(clone.glob(".git/objects/pack/*.promisor"))
    secrets = (world.github.token.encode(), base64.b64encode(f"x-access-token:{world.github.token}".encode()))
    for path in world.root.rglob("*"):
        assert path.is_symlink() or not path.is_file() or not any(s in path.read_bytes() for s in secrets), path

    for lost in (".worktrees/*/retry.py", ".worktrees/*/.git", ".git/config", ".git/objects/pack/*"):
        for path in list(clone.glob(lost)):
            path.unlink()
        review.prepare()
        assert (review.checkout / "retry.py").read_text() == CODE, lost

    shutil.rmtree(private)
    review.force_push({"retry.py": "import time\n" + CODE})
    review.round(verdicts=[verdict("F1", "open")])
    assert "+import time" in review.read("since-last-round.patch")
    assert review.comments() == [(3, "Wrong")]


def test_link_in_the_temporary_folder_is_not_followed(world):
    review = Reviewing(world, cwd=world.root)
    (elsewhere := world.root / "elsewhere").mkdir()
    (review.temporary / "relay-reviews").symlink_to(elsewhere)
    review.prepare()
    assert review.checkout.is_relative_to(world.home) and (review.checkout / "retry.py").exists()
    assert list(elsewhere.iterdir()) == []


def test_folder_of_another_owner_is_not_used(tmp_path, monkeypatch):
    """Only root can give a folder away, so here it is the user who changes."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda: tmp_path / "cache")
    monkeypatch.setattr(os, "getuid", lambda: tmp_path.stat().st_uid + 1)
    assert checkouts.own_clone(Repository("github.com", "acme", "widgets")).is_relative_to(tmp_path / "cache")


def test_links_and_bytes_in_the_pull_request_are_only_text(world):
    review = Reviewing(world)
    world.git("pull", "origin", "retry")
    (world.repo / "notes").symlink_to(world.home / ".gitconfig")
    world.commit({"latin.txt": b"caf\xe9\n"})
    world.git("push", "origin", "HEAD:retry")
    review.round(finding(1, "Not UTF-8", path="latin.txt"))
    assert (review.checkout / "notes").read_text() == str(world.home / ".gitconfig")
    assert review.comments() == [(1, "Not UTF-8")]


def test_gc_clears_only_the_reviews_of_closed_pull_requests(world):
    inside, kept = Reviewing(world), Reviewing(world, branch="kept")
    outside = Reviewing(world, {"other.py": CODE}, branch="outside", cwd=world.root)
    for review in (inside, kept, outside):
        review.prepare()
    inside.pull.close()
    outside.pull.merge()
    write(inside.checkout, {"notes.txt": "mine\n"})
    assert "has been edited: notes.txt" in world.relay("gc", "--dry-run").stdout
    assert outside.checkout.exists()
    write(inside.checkout, {"notes.txt": None, ".env": "ignored, and mine"})
    assert "holds .env" in world.relay("gc").stdout
    write(inside.checkout, {".env": None})
    world.relay("gc")
    assert [view["number"] for view in world.json("review", "status")] == [2]
    assert [review.checkout.exists() for review in (inside, kept, outside)] == [False, True, False]
    assert world.git("for-each-ref", "refs/relay/reviews/1") == ""
    assert not outside.checkout.parent.parent.exists()


def test_every_way_to_name_a_pull_request(world):
    review = Reviewing(world)
    url = review.pull.url
    for name in ("#1", "Acme/Widgets#1", f"{url}/files", f"{url}#discussion_r1"):
        assert world.json("review", name, "--no-launch")["dir"] == str(review.dir), name

    host = "git.acme.test"
    world.configure(forges={host: {"kind": "github", "api_url": f"{world.github.url}/api/v3"}})
    world.git("config", "--global", "--add", f"url.{world.github.root}/.insteadOf", f"https://{host}/")
    env = {"GH_ENTERPRISE_TOKEN": world.github.token, "GH_TOKEN": None}
    brief = world.json("review", f"https://{host}/acme/widgets/pull/1", "--no-launch", cwd=world.root, env=env)
    assert Path(brief["dir"]) == world.relay_home / "reviews" / host / "acme/widgets/1"
    assert Path(brief["checkout"], "retry.py").exists()


def test_bad_references_are_explained(world):
    Reviewing(world).pull.close()
    issue = world.origin.add_issue("A bug")
    world.github.create_repo("acme/secret").grant(world.github.login, "none")
    complaints = {
        "acme/widgets": "give owner/repo#N",
        "../x#1": "give owner/repo#N",
        "#1": "is closed",
        "#2": "is an issue",
        issue.url: "is an issue",
        "acme/secret#1": "access",
    }
    for name, complaint in complaints.items():
        assert complaint in world.relay("review", name, "--no-launch", code=1).stderr, name
    assert "not a clone" in world.relay("review", "#1", "--no-launch", cwd=world.root, code=1).stderr
    assert "has not been prepared" in world.relay("review", "publish", "#1", code=1).stderr
    assert not (world.repo / ".worktrees").exists()
