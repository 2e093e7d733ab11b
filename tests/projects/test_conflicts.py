"""`relay conflicts`: projects that collide are named before the merge."""

import pytest

from relay_cli.projects.combined_checks import narrow


def start(world, **changes):
    projects = {name: world.new(f"Work on {name}", "--name", name) for name in changes}
    for name, files in changes.items():
        projects[name].commit(files)
    return projects


def found(world, *args):
    return {(*each["projects"], *each["files"]) for each in world.json("conflicts", *args, code=1)["conflicts"]}


@pytest.mark.slow
def test_each_pair_and_file_is_named_and_status_remembers(world):
    assert "No conflicts" in world.relay("conflicts").stdout
    projects = start(world, a={"x y.txt": "a\n"}, b={"x y.txt": "b\n"}, c={"README.md": "c\n"})
    world.origin.commit("main", {"README.md": "trunk\n"})
    start(world, newer={"x y.txt": "a\n"})
    assert found(world) == {("a", "b", "x y.txt"), ("b", "newer", "x y.txt"), ("c", "README.md")}
    assert "a and b conflict in x y.txt\n" in world.relay("status").stdout
    assert "c and main conflict in README.md" in world.relay("status", "c").stdout

    projects["b"].commit({"x y.txt": "a\n"})
    assert "a and b conflict in x y.txt (before the latest commits)" in world.relay("status").stdout
    world.relay("archive", "c", "--force")
    world.relay("conflicts", cwd=world.home)
    assert "conflict" not in world.relay("status").stdout


@pytest.mark.slow
def test_failing_check_is_narrowed_to_the_pair(world):
    world.land({".relay.toml": "checks = ['echo Too many; ! (test -e a.txt && test -e c.txt)']\n"})
    start(world, a={"a.txt": "a"}, b={"b.txt": "b"}, c={"c.txt": "c"}, d={"b.txt": "d", "c.txt": "c"})
    result = world.json("conflicts", "--checks", code=1)
    assert [each["projects"] for each in result["conflicts"] if each["check"]] == [["a", "c"], ["a", "d"]]
    assert result["conflicts"][0]["projects"] == ["b", "d"], "so d was checked in a combination without b"
    assert "Too many" in result["conflicts"][1]["cause"]
    assert "relay-scratch" not in world.git("worktree", "list")
    assert "a and c fail together" in world.relay("status").stdout


@pytest.mark.parametrize("cause", ["", "a", "h", "ab", "cg", "beh"])
def test_narrowing_finds_exactly_the_cause(cause):
    assert narrow("abcdefgh", lambda part: set(cause) <= set(part)) == list(cause)
