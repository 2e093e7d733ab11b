"""No secret leaves the machine in a commit, a description or a comment."""

import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from relay_cli import credentials, markdown
from tests.rig.reviewer import Reviewing, finding
from tests.rig.world import write

QUICK = ("--workflow", "quick")
TOKEN = "ghp_" + "q8Zt3LmX9vR2bN7cW4dH6jS1Pa9Ue2GxT7bQ"
DATA = "MIIEowIBAAKCAQEAq8Zt3LmX9vR2bN7cW4dH6jS1Pa9Ue2GxT7bQ1"
KEY = "PRIVATE" + " KEY"


@pytest.mark.parametrize(
    ("text", "is_secret"),
    [
        ("key = AKIA" + "Q3ZR7T2LM9XK4WVB", True),
        ("sk-ant-" + "api03-Zk3q9Lm2Xv8Rt5Yb1Nc7Wd4Hf6Js0Pa9Ue2GxT7bQ1", True),
        ('API_TOKEN = "' + 'q8Zt3LmX9vR2bN7cW4dH6jS1"', True),
        (f"-----BEGIN RSA {KEY}----- {DATA}", True),
        (f"-----BEGIN PGP {KEY} BLOCK-----\r\n\r\n{DATA}\r\n", True),
        (f"-----BEGIN PGP {KEY} BLOCK-----\nVersion: GnuPG v2\nComment: mine\n\n{DATA}\n", True),
        (f"-----BEGIN RSA {KEY}-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n\n{DATA}\n", True),
        (f'{{"key": "-----BEGIN ENCRYPTED {KEY}-----\\n{DATA}\\n"}}', True),
        ('curl -H "Authorization: Bearer ' + 'q8Zt3LmX9vR2bN7cW4dH6jS1"', True),
        ("deploy --api-key " + "q8Zt3LmX9vR2bN7cW4dH6jS1", True),
        ('os.environ["API_KEY"] = "' + 'q8Zt3LmX9vR2bN7cW4dH6jS1"', True),
        ("key = AKIAIOSFODNN7EXAMPLE", False),
        ('token_hash = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"', False),
        ('"integrity": "sha512-q8Zt3LmX9vR2bN7cW4dH6jS1Pa9Ue2GxT7bQ1q8Zt3LmX9vR2bN7c=="', False),
        ("token = self.tokenizer_for_Python3_source()", False),
        (f"It starts with -----BEGIN RSA {KEY}-----.\n\nSee the manual.\nChecksum: {DATA}", False),
    ],
)
def test_secret(text, is_secret):
    assert bool(credentials.find(text)) == is_secret == (credentials.hide(text) != text)


def test_two_real_ssh_keys_are_two_secrets():
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption())
    first, second = (
        Ed25519PrivateKey.from_private_bytes(seed * 4).private_bytes(*form).decode()
        for seed in (b"one seed", b"two seed")
    )
    assert len(credentials.find(second, known=first)) == 1 and not credentials.find(first, known=first)


@pytest.mark.parametrize("show", [markdown.text, markdown.code, markdown.prose])
def test_words_that_relay_copies_lose_their_secret_before_they_are_cut_or_escaped(show):
    assert TOKEN[4:12] not in show(f"{'x ' * 190}{TOKEN}")


def secrets(world):
    proof = world.json("prove", code=None)
    return [doubt["path"] for doubt in proof["doubts"] if doubt["kind"] == "secret"]


@pytest.mark.parametrize(
    ("files", "message", "path"),
    [
        ({}, f"Fix the login\n\nTried with {TOKEN}", None),
        ({"notes.txt": f"token {TOKEN}\r\n".encode("utf-16")}, "Notes", "notes.txt"),
        ({"notes.txt": f"token {TOKEN}\n".encode("utf-32-be")}, "Notes", "notes.txt"),
        ({"notes.txt": "line\n" * 1_200_000 + TOKEN}, "Notes", "notes.txt"),
    ],
    ids=["message", "utf-16", "utf-32", "large"],
)
@pytest.mark.slow
def test_secret_is_found_wherever_a_commit_has_it(world, files, message, path):
    world.git("switch", "-c", "topic")
    world.commit(files, message)
    assert secrets(world) == [path]


def test_secret_that_main_already_has_may_be_moved_or_copied(world):
    world.land({"a.md": f"{TOKEN}\n".encode("utf-16"), "b.md": f"-----BEGIN {KEY}-----\n{DATA}\n"})
    world.git("switch", "-c", "topic")
    world.git("mv", "a.md", "moved.md")
    world.commit({"copy.md": f"  -----BEGIN {KEY}-----\n  {DATA}\n"})
    assert secrets(world) == []


def test_secret_in_a_base_that_was_never_pushed_is_found(world):
    world.commit({"a.md": TOKEN})
    world.git("switch", "-c", "topic")
    world.commit({"b.md": "More"})
    doubts = world.json("prove", "--base", "main~0", code=1)["doubts"]
    assert [doubt["path"] for doubt in doubts] == ["a.md"]


@pytest.mark.slow
def test_pull_request_and_replies_hold_no_secret(world):
    project = world.new("Task").advance("implement")
    project.write("requirements.md", "1. It answers\n")
    project.write("criteria.json", json.dumps({"1": {"command": f"AUTH={TOKEN} python3 test_client.py"}}))
    project.advance().write("pr.md", f"Title\n\nTry it with {TOKEN}\n")
    assert "line 3 of" in project.relay("pr", "open", code=1).stderr and list(world.origin.branches) == ["main"]
    project.write("pr.md", "Title\n")
    pull = project.publish()
    assert "AUTH=[secret removed] python3" in pull.body and TOKEN[4:] not in pull.body
    pull.comment("Which token?")
    (item,) = world.json("pr", "watch", "digest", project.slug)["items"]
    write(world.root, {"reply.md": TOKEN})
    refused = project.relay("pr", "reply", item["id"], "--body-file", world.root / "reply.md", code=1)
    assert "looks like a secret" in refused.stderr and len(pull.comments) == 1


@pytest.mark.slow
def test_secret_stays_home_with_the_proof_off_until_a_person_explains_it(world):
    world.land({".relay.toml": 'checks = ["python3 test_client.py"]\n[proof]\nmode = "off"\n'})
    project = world.new("Task", *QUICK).advance(files={"notes.txt": TOKEN})
    said = project.relay("pr", "open", code=1).stderr
    project.relay("prove", "--explain", said.split("--explain ")[-1].split()[0], "Revoked")
    project.relay("pr", "open")


@pytest.mark.slow
def test_review_comment_does_not_repeat_a_secret(world):
    review = Reviewing(world)
    review.round(finding(2, f"Remove {TOKEN}"))
    (thread,) = review.draft.threads
    assert "Remove [secret removed]" in thread.comments[0].body


@pytest.mark.slow
def test_edit_to_the_uncommitted_settings_waives_no_secret(world):
    world.land({".relay.toml": None})
    write(world.repo, {".relay.toml": 'checks = ["true"]\n'})
    project = world.new("Task", *QUICK)
    project.commit({"notes.md": TOKEN})
    (doubt,) = world.json("prove", project.slug, code=1)["doubts"]
    write(world.repo, {".relay.toml": f'checks = ["true"]\n[proof]\nnot_secrets = ["{doubt["id"]}"]'})
    assert world.json("prove", project.slug, code=1)["verdict"] == "in doubt"
