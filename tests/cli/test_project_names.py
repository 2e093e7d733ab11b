"""Every command that acts on a project takes its name as the first word, or after -p."""


def test_name_is_taken_either_way_from_any_folder(world):
    world.new("Other")
    project = world.new("Add retry logic", "--workflow", "quick")
    project.commit({"guide.md": "Retry\n"})
    assert world.json("phase", "next", "add-r")["project"] == project.slug
    assert world.json("prove", "add-r")["verdict"] == "nothing to prove"
    assert world.json("check", project.slug)["passed"]
    assert world.json("phase", "done", project.slug, "implement")["phase"] == "review"
    assert world.json("phase", "reopen", "implement", project.slug)["phase"] == "implement"
    assert world.json("pr", "rebase", project.slug)["branch"] == project.branch
    world.relay("ask", project.slug, "other")
    assert world.json("answer", "-p", project.slug, "Yes")["text"] == "other"
    assert world.json("status", "--project", project.slug)["slug"] == project.slug
    assert "no project named nope" in world.relay("pr", "rebase", "nope", code=1).stderr
    assert world.json("cost", f"--project={project.slug}")["total"]
    world.relay("send", "-p", project.slug, "Hello", "--id", "add")
    assert [message["id"] for message in world.json("inbox", project.slug)] == ["add"]
    project.relay("ack", "add")
    world.relay("ask", project.slug, "--", "-p?")


def test_reason_that_begins_with_a_projects_name_stays_a_reason(world):
    world.new("Docs")
    project = world.new("Task", "--workflow", "quick")
    project.commit({"client.py.orig": "x"})
    (doubt,) = (each["id"] for each in world.json("prove", "task", code=1)["doubts"] if each["open"])
    assert "Explained" in project.relay("prove", "--explain", doubt, "docs", "need", "it").stdout


def test_shell_completes_the_name_as_the_first_word(world):
    slug = world.new("Add retry logic").slug

    def offered(line):
        asked = {"_RELAY_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return world.relay(env=asked).stdout.split()

    for command in ("prove", "check", "pr rebase", "phase done", "ask", "resume", "prove -p"):
        assert offered(f"relay {command} add") == [slug], command
    assert offered(f"relay pr rebase {slug} add") == offered(f"relay phase done -p {slug} add") == []
    assert offered("relay pr rebase --js") == ["--json"]
