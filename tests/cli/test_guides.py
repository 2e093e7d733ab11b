"""The guides' examples are what Relay prints and accepts, and their links lead somewhere."""

import re
import subprocess
import sys
import tomllib

import jsonschema
import pytest

from relay_cli.config import repo
from tests import demo
from tests.cli.test_documented_commands import ROOT
from tests.promises import settings

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
RETRY = """\
def fetch(send):
    for _ in range(3):
        status = send()
        if status < 500:
            break
    return status


def describe(status):
    return "try later" if status >= 500 else "ok"
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.agent
def test_the_first_guide_shows_what_the_demo_prints():
    shown = blocks(ROOT / "docs/start.md", "console")[0].splitlines()
    done = subprocess.run([sys.executable, "-m", "tests.demo"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    printed = iter(done.stdout.splitlines())
    assert [line for line in shown if line not in printed] == []


@pytest.mark.slow
def test_the_proof_guide_shows_what_prove_prints(world):
    world.add_pytest()
    before = {"client.py": "def fetch(send):\n    return send()\n", "test_client.py": demo.FIRST_TEST}
    world.land({**before, ".relay.toml": 'checks = ["pytest -q"]\n'})
    project = world.new("Add retry logic")
    project.commit({"client.py": RETRY, "test_client.py": demo.FIRST_TEST + demo.REAL_TEST})
    shown = blocks(ROOT / "docs/proof.md", "console")[0]
    assert f"$ relay prove\n{project.relay('prove', code=1).stdout}" == shown


@pytest.mark.parametrize(
    "text", [text for page in sorted(PAGES) for text in blocks(page, "toml")], ids=lambda text: len(text)
)
def test_relay_and_the_schema_accept_each_example_of_settings(text):
    assert repo.parse(text, "example").model_fields_set
    jsonschema.validate(tomllib.loads(text), settings.schema())


@pytest.mark.parametrize("wrong", [{"check": []}, {"proof": {"mode": "loud"}}, {"checks": [{"timeout": 5}]}])
def test_the_schema_refuses_wrong_settings(wrong):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(wrong, settings.schema())


def test_each_link_leads_to_a_page_and_a_heading():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], page.name
