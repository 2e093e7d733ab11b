"""Findings, criteria and pages, held to what their commands show on both sides."""

import json
import os
import re
import signal
from urllib.request import urlopen

import pytest

from relay_cli.apps.starting import is_listening
from tests.checks.test_migrations import CREATE, FIRST, MIGRATION, MODEL, start
from tests.forges import test_gitlab
from tests.rig import agents
from tests.rig.model import Shell
from tests.rig.web import Server, chromium
from tests.rig.world import SAMPLE, wait_until, write

GUARDED = "def discount(percent):\n    assert percent <= 100\n    return 100 - percent\n"
LOOSE = "def discount(percent):\n    return 100 - percent\n"
REFUSES = "import shop\ntry:\n    shop.discount(150)\nexcept AssertionError:\n    exit()\nexit('<b>|@all: accepted')\n"
lab = test_gitlab.lab
UNPROVED = {".relay.toml": SAMPLE[".relay.toml"] + '[proof]\nmode = "report"\n'}


@pytest.mark.slow
def test_a_finding_is_fixed_only_when_its_first_command_passes(world):
    def refusal(*findings, **pairings):
        project.review(*findings, **pairings)
        return project.relay("phase", "done", "review", code=1).stderr

    world.land(UNPROVED | {"shop.py": GUARDED})
    project = world.new("Loosen", "--workflow", "quick")
    assert "export RELAY_PORT=" in project.relay("phase", "next").stdout
    project.write("requirements.md", "1. It has a name.\n2. It still imports.\n")
    claims = {"1": {"command": "python3 -c 'import shop; print(shop.NAME)'"}, "2": {"command": "python3 shop.py"}}
    project.write("criteria.json", json.dumps(claims))
    project.advance("review", {"shop.py": f"{LOOSE}NAME = 'Corner shop'\n"})
    found, race = {"command": "python3 $RELAY_SCRIPTS/f1.py"}, {"severity": "suggestion", "summary": "A race"}
    said = refusal(found, race, {"command": "true", "severity": "critical"})
    assert "F1: not reproduced, as it fails only because it cannot start" in said
    assert "F3: not reproduced, as it passes" in said
    project.write("scripts/f1.py", REFUSES)
    assert "[regression: `python3 $RELAY_SCRIPTS/f1.py` gave exit 1" in refusal(found, race)

    assert "Keep each of those as a test" in project.relay("phase", "reopen", "implement").stdout
    project.commit({"shop.py": f"{LOOSE}NAME = 'Corner shop!'\n"})
    project.review({"command": "true", "command_reason": "Mine"}, race)
    assert "only a reviewer can replace" in project.relay("phase", "done", "implement", code=1).stderr
    project.review(found, race)
    project.write("scripts/f1.py", "")
    project.relay("phase", "done", "implement")
    fixed = found | {"status": "fixed"}
    assert "say why in command_reason" in refusal(fixed | {"command": "true"}, race)
    assert "not reproduced" in refusal(fixed | {"command": "true", "command_reason": "Simpler"}, race)
    said = refusal(fixed, race, **{"2": {"holds": False, "reason": "It imports nothing"}})
    assert "It is marked fixed, but" in said and "Criterion 2 is not shown by its evidence" in said

    project.commit({"shop.py": f"{GUARDED}NAME = 'Corner shop'\n"})
    project.write("scripts/refuses.py", REFUSES)
    project.review(fixed | {"command": "python3 $RELAY_SCRIPTS/refuses.py", "command_reason": "A better name"}, race)
    project.relay("phase", "done", "review")
    project.write("criteria.json", json.dumps(claims | {"2": {"command": "python3 -B shop.py"}}))
    body = project.publish().body
    assert "| regression |" in body and "| argued |" in body and "A better name" in body and "Now: exit 0" in body
    assert "&lt;b&gt;&#124;&#64;all" in body and "<pre>Corner shop</pre>" in body
    assert "✅ proved | 1." in body and "❔ claimed | 2." in body and "shows only that nothing broke" in body
    shown = Server(world).ask(f"/projects/{project.slug}").text
    assert "When found: exit 1" in shown and "&lt;b&gt;|@all" in shown and "A better name" in shown

    world.land({"sitecustomize.py": "import shop\nshop.discount = abs\n"})
    assert "It is marked fixed, but" in project.relay("pr", "rebase", code=1).stderr


@pytest.mark.toolchain
@pytest.mark.browser
def test_a_django_page_is_tried_and_compared_on_a_throwaway_database(world, lab):
    real = world.root / "real.sqlite3"
    view = "from django.http import HttpResponse\nfrom django.urls import path\nfrom shop.models import Book\nurlpatterns = [path('books/', lambda _: HttpResponse(f'<h1>{{{}}} books</h1>'))]\n"
    files = {
        "manage.py": "import os, sys\nos.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nfrom django.core.management import execute_from_command_line\nexecute_from_command_line(sys.argv)\n",
        "settings.py": f"SECRET_KEY = 'x'\nROOT_URLCONF = 'urls'\nINSTALLED_APPS = ['shop']\nDATABASES = {{'default': {{'ENGINE': 'django.db.backends.sqlite3', 'NAME': '{real}'}}}}\n",
        "urls.py": view.format("Book.objects.count()"),
        "shop/models.py": MODEL,
        "shop/migrations/__init__.py": "",
        FIRST: MIGRATION.format([], CREATE.format("")),
        ".relay.toml": "[app]\nseed = \"python3 manage.py shell -c 'from shop.models import Book; Book(id=1).save()'\"\n[proof]\nmode = 'report'\n",
    }
    project = start(world, files, "django")
    server = world.spawn("try", project.slug)
    address = next(found for line in server.stdout if (found := re.search(r"Running at (\S+:(\d+)/)", line)))
    with urlopen(f"{address[1]}books/") as answer:
        assert answer.read() == b"<h1>1 books</h1>"
    server.send_signal(signal.SIGINT)
    assert server.wait(30) == 0
    wait_until(lambda: not is_listening(int(address[2])))

    write(project.worktree, {"urls.py": view.format("Book.objects.get(id=2)")})
    seen = world.json("compare", project.slug, "--page", "/books/", code=1)
    before, after = seen["before"], seen["after"]
    assert (before["status"], before["output"], after["status"], seen["regression"]) == (200, "1 books\n", 500, True)
    assert before["picture"] != after["picture"] and os.path.getsize(after["picture"]) and not real.exists()

    project.write("requirements.md", "1. It counts twice.\n")
    project.write("criteria.json", '{"1": {"page": "/books/"}}')
    project.advance(files={"urls.py": view.format("2 * Book.objects.count()")}).relay("pr", "open")
    assert lab.pulls[1]["description"].count("![Screenshot](/uploads/") == 2
    site = Server(world)
    with chromium() as browser:
        (page := browser.new_page()).goto(site.url)
        page.goto(f"{site.origin}/projects/{project.slug}")
        assert page.locator("#criterion-1 img").evaluate_all("all => all.map(img => img.naturalWidth)") == [1280] * 2


@agents.contract("agent")
def test_compare_works_from_an_agents_own_shell(world, agent):
    agents.trust_codex_hooks(world.home)
    project = world.new("Loosen", "--workflow", "quick", "--agent", agent)
    compare = "relay compare --json -- cat client.py"
    seen_file, said_file = project.dir / "seen.json", project.dir / "said.txt"
    command = f"echo 'X = 1' >> client.py; {compare} > /dev/null; {compare} > {seen_file} 2> {said_file}"

    def script(request):
        yield Shell(f"{command}; git commit -qam Edit")

    world.model.play(script)
    project.relay("phase", "run", "implement")
    # The second call set nothing up, and did not warn.
    assert re.fullmatch(r"Before is \w+, where this work left its base\n", said_file.read_text())
    seen = json.loads(seen_file.read_text())
    assert seen["result"] == "differs" and seen["after"]["output"] == seen["before"]["output"] + "X = 1\n"


@pytest.mark.slow
def test_an_implementer_cannot_drop_a_command_that_the_gate_has_not_tried_yet(world):
    world.land({".relay.toml": SAMPLE[".relay.toml"] + '[proof]\nmode = "off"\n', "shop.py": GUARDED})
    project = world.new("Loosen", "--workflow", "quick").advance("review", {"shop.py": LOOSE})
    found = {"command": "grep assert shop.py"}
    project.review(found)
    project.relay("phase", "reopen", "implement")
    project.commit({"shop.py": f"{LOOSE}NAME = 'Corner shop'\n"})
    project.review({"status": "fixed"})
    assert "Put back `grep assert shop.py`" in project.relay("phase", "done", "implement", code=1).stderr
    project.review(found | {"status": "fixed"})
    project.relay("phase", "done", "implement")
    assert "It is marked fixed, but" in project.relay("phase", "done", "review", code=1).stderr
