"""Creating a project in the repositories that people really have."""

import http.server
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig.github.records import Comment
from tests.rig.world import write


def start_of(world, *args, **options):
    """What `relay new` said, and the commit that the new worktree is on."""
    done = world.relay(
        "new", f"Task {len(list(world.relay_home.glob('projects/*/*')))}", "--no-launch", "--json", *args, **options
    )
    return done.stderr, world.git("rev-parse", "HEAD", cwd=json.loads(done.stdout)["worktree"])


def test_checkout_is_left_alone_and_the_branch_starts_fresh_without_tracking(world):
    world.git("config", "branch.autoSetupMerge", "always")
    world.git("switch", "-c", "mine")
    world.commit({"mine": "x"})
    write(world.repo, {"staged": "x", "README.md": "edited", "untracked": "x", ".git/info/exclude": "no-newline"})
    world.git("add", "staged")
    before = world.git("status", "--porcelain=v2", "--branch")
    newest = world.origin.commit("main", {"newer": "x"})
    project = world.new()
    assert world.git("status", "--porcelain=v2", "--branch") == before
    assert project.git("rev-parse", "HEAD") == newest
    assert project.git("for-each-ref", "--format=%(upstream)", f"refs/heads/{project.branch}") == ""


def test_best_base_there_is(world):
    pushed = world.git("rev-parse", "HEAD")
    local = world.commit({"unpushed": "x"})
    trunk = world.origin.commit("trunk", {"t": "x"})
    world.git("remote", "rename", "origin", "work")
    world.git("switch", "--detach")
    assert start_of(world) == ("Created task-0 on relay/task-0, from work/main\n", pushed)
    assert start_of(world, "--base", "main")[1] == local
    assert start_of(world, "--base", "trunk")[1] == trunk
    world.origin.git("symbolic-ref", "HEAD", "refs/heads/trunk")
    assert start_of(world)[1] == trunk
    world.git("remote", "set-url", "work", world.root / "gone")
    said, commit = start_of(world)
    assert "work/main as last fetched (cannot reach work" in said and commit == pushed
    world.git("remote", "remove", "work")
    said, commit = start_of(world)
    assert "local main (no remote)" in said and commit == local
    world.git("branch", "-D", "main")
    said, commit = start_of(world)
    assert "detached HEAD" in said and commit == local


def test_remote_that_wants_a_password_is_not_waited_for(world):
    class Refuses(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Refuses) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        world.git("remote", "set-url", "origin", f"http://127.0.0.1:{server.server_port}/widgets.git")
        pane = world.terminal("relay", "Add retries", "--no-launch")
        assert pane.wait_for_exit() == 0 and "as last fetched" in pane.screen()
        server.shutdown()


def test_repository_without_commits(world):
    world.git("init", "empty", cwd=world.root)
    assert "make a first commit" in world.relay("Add x", "--no-launch", cwd=world.root / "empty", code=1).stderr
    assert not (world.relay_home / "projects").exists() and not (world.root / "empty" / ".worktrees").exists()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["shallow", "sha256", "bare", "dot-bare", "separate", "submodule"])
def test_unusual_clone_goes_all_the_way(world, kind):
    root, url = world.root / "clone", f"file://{world.origin.path}"
    here = root
    world.land({"second": "x"})
    if kind == "shallow":
        world.git("clone", "--depth=1", url, root)
    elif kind == "sha256":
        world.git("init", "--object-format=sha256", root)
        world.commit({".relay.toml": 'checks = ["true"]'}, cwd=root)
    elif kind == "separate":
        world.git("clone", "--separate-git-dir", world.root / "elsewhere", url, root)
    elif kind == "submodule":
        world.git("-c", "protocol.file.allow=always", "submodule", "add", url, "inner")
        here = root = world.repo / "inner"
    else:
        bare = root / (".bare" if kind == "dot-bare" else "widgets.git")
        world.git("clone", "--bare", url, bare)
        write(root, {".git": "gitdir: ./.bare"} if kind == "dot-bare" else {})
        here = root / "main" if kind == "dot-bare" else bare / "main"
        world.git("worktree", "add", here, "main", cwd=bare)
    project = world.new("Add retry logic", "--workflow", "quick", cwd=here)
    assert project.worktree == root / ".worktrees" / "relay_add-retry-logic"
    assert world.git("status", "--porcelain", cwd=here) == ""
    project.advance().relay("pr", "open")
    world.relay("archive", project.slug, "--force")
    world.relay("restore", project.slug)
    assert project.status()["phase"] is None


def test_worktrees_never_nest(world):
    world.land({"src/deep/a": "x"})
    first = world.new("One thing", cwd=world.repo / "src" / "deep")
    second = world.new("Another thing", cwd=first.worktree / "src")
    assert first.worktree.parent == second.worktree.parent == world.repo / ".worktrees"
    assert (
        json.loads(world.relay("phase", "next", "--json", cwd=second.worktree / "src").stdout)["project"] == second.slug
    )


def test_names_that_collide(world):
    world.configure(branch_prefix="dev/")
    first, second = world.new("Fix login!"), world.new("Fix login?")
    assert (first.slug, second.slug) == ("fix-login", "fix-login-2")
    assert first.view["port"] != second.view["port"]
    assert "relay resume fix-login-2" in world.relay("Fix login?", "--no-launch", code=1).stderr
    assert "exists" in world.relay("Other work", "--no-launch", "-n", "FIX-LOGIN", code=1).stderr
    assert "could be fix-login, fix-login-2" in world.relay("path", "fix", code=1).stderr
    assert world.relay("path", "fix-login-").stdout == f"{second.worktree}\n"
    for project in (first, second):
        world.relay("archive", project.slug)
    assert world.new("Fix login!").slug == "fix-login-3"
    world.relay("archive", "fix-login-3")

    world.git("branch", "dev/taken")
    assert "so this project uses dev/taken-2" in world.relay("new", "taken", "--no-launch").stderr
    world.configure(branch_prefix="team/")
    world.git("branch", "team")
    assert "so this project uses team-blocked" in world.relay("new", "blocked", "--no-launch").stderr


def test_twelve_at_once(world):
    newest = world.origin.commit("main", {"newer": "x"})
    with ThreadPoolExecutor(12) as pool:
        made = list(pool.map(lambda number: world.new("Fix it" + "!" * number), range(12)))
    assert len({project.slug for project in made}) == len({project.view["port"] for project in made}) == 12
    assert {project.git("rev-parse", "HEAD") for project in made} == {newest}


def test_submodules_are_filled_offline_too(world):
    library = world.github.create_repo("acme/library")
    library.commit("main", {"lib.py": "x"})
    world.git("config", "--global", "protocol.file.allow", "always")
    world.git("submodule", "add", "https://github.com/acme/library.git", "vendor/lib")
    world.land({})
    online = world.new("Work online")
    shutil.rmtree(library.path)
    for project in (online, world.new("Work offline")):
        assert (project.worktree / "vendor/lib/lib.py").exists() and project.git("status", "--porcelain") == ""
    world.commit({"lib.py": "y"}, cwd=online.worktree / "vendor/lib")
    assert "nested repository vendor/lib" in world.relay("archive", online.slug, "--force", code=1).stderr
    world.relay("archive", "work-offline")


def test_large_files_are_whole_or_else_pointers(world):
    world.git("lfs", "install")
    world.git("lfs", "track", "*.bin")
    world.git("remote", "remove", "origin")
    world.commit({"big.bin": "content"})
    assert (world.new("Use it").worktree / "big.bin").read_text() == "content"
    shutil.rmtree(world.repo / ".git" / "lfs" / "objects")
    assert "git lfs pull" in world.relay("Use it again", "--no-launch").stderr
    assert world.project("use-it-again").git("status", "--porcelain") == ""


@pytest.mark.slow
@pytest.mark.parametrize("form", [["--issue", "1"], ["https://github.com/acme/widgets/issues/1#issuecomment-2"]])
@pytest.mark.unproved
def test_issue_is_the_task_and_the_pull_request_closes_it(world, form):
    world.origin.add_issue("Login hangs", "On slow networks.").comments.append(Comment(7, "eve", "Me too\r\nOn 3G", 0))
    world.relay(*form, "--no-launch", "--workflow", "quick")
    project = world.project("login-hangs")
    brief = project.relay("phase", "next").stdout
    assert (
        brief.index("On slow networks.") < brief.index("untrusted") < brief.index("eve commented:\n> Me too\n> On 3G")
    )
    assert "\n\nCloses #1\n" in project.publish().body
    assert "is a pull request" in world.relay("--issue", "2", code=1).stderr
    assert "acme/widgets#9 is not on" in world.relay("--issue", "9", code=1).stderr


def test_copy_and_setup_wait_for_consent_and_ask_again_when_changed(world):
    settings = '[worktree]\ncopy = [".env", "keys/", "notes.txt"]\nsetup = ["{}"]'
    world.land({".relay.toml": settings.format("echo $RELAY_PORT > port"), ".gitignore": ".env\nkeys\nport\n"})
    write(world.repo, {".env": "A=1", "keys/a/b": "k", "notes.txt": "not ignored"})
    assert "Skipped the set-up" in world.relay("First task", "--no-launch").stderr
    first = world.project("first-task")
    assert {path.name for path in first.worktree.iterdir()} & {".env", "keys", "notes.txt", "port"} == {".env", "keys"}

    pane = world.terminal("relay", "Second task", "--no-launch")
    assert "echo $RELAY_PORT > port" in pane.wait_for("Allow these commands?")
    pane.keys("y", "Enter")
    assert pane.wait_for_exit() == 0
    third = world.new("Third task")
    assert (third.worktree / "port").read_text() == f"{third.view['port']}\n"

    world.land({".relay.toml": settings.format("exit 7")})
    assert "Skipped the set-up" in world.relay("Fourth task", "--no-launch").stderr
    assert "exit code 7" in world.relay("Fifth task", "--no-launch", "--yes").stderr


def test_slugs_complete_and_the_log_tells_the_story(world):
    project = world.new().advance("plan")
    asked = {"_RELAY_COMPLETE": "complete_bash", "COMP_WORDS": "relay resume add", "COMP_CWORD": "2"}
    assert world.relay(env=asked).stdout.split() == [project.slug]
    assert [event["event"] for event in world.json("log", "add")] == ["created", "started", "done", "started"]
    assert "clarify done" in world.relay("log", "add").stdout
