"""One user's machine: a throwaway home, a clone of acme/widgets on the GitHub stand-in, and the scripted model."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from relay_cli.checkouts import mirrors, warm
from tests.rig import agents, forked, polling
from tests.rig.github import GitHub
from tests.rig.model import ScriptedModel
from tests.rig.tmux import Tmux

RELAY = Path(sys.executable).with_name("relay")
SYSTEM_PROGRAMS = ("git", "git-lfs", "tmux", "node", "make", "bash", "sh", "ssh")
SAMPLE = {
    "README.md": "# Widgets\n",
    "client.py": "def fetch(send):\n    return send()\n",
    "test_client.py": (
        "import glob\n\nfrom client import fetch\n\nassert fetch(lambda: 200) == 200\n"
        "for name in glob.glob('test_with_*.py'):\n    __import__(name[:-3])\n"
    ),
    ".relay.toml": 'checks = ["python3 test_client.py"]\n',
    ".gitignore": ".env\n",
}

_first_clone = {}  # the files of this process's first clone and its origin, which later worlds copy


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    for value in polling.answers(condition):
        if value:
            break
        assert time.monotonic() < deadline, f"waited {timeout} s for line {condition.__code__.co_firstlineno}"
    return value


def write(folder, files):
    """Each path's text or bytes; None removes the file."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


class World:
    def __init__(self, root):
        self.root = Path(root).resolve()
        self.home, self.repo = self.root / "home", self.root / "widgets"
        self.relay_home = self.home / ".relay"
        self.changes_code = True  # whether a project's usual change is code, which gets a proof
        self._stack, self._started = ExitStack(), []

    def __enter__(self):
        self.model = self._stack.enter_context(ScriptedModel())
        self.github = self._stack.enter_context(GitHub(self.root / "github"))
        self._stack.callback(mirrors.remove, warm.shelf(self.relay_home))
        self._stack.callback(self._end_processes)
        self.origin = self.github.create_repo("acme/widgets")
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.home / 'bin'}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "SHELL": shutil.which("bash"),
            "GH_TOKEN": self.github.token,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(self.root.parent),
            "TMUX_TMPDIR": str(self.root),
            **agents.install(self.home, self.model.url, [self.repo]),
        }
        programs = {name: shutil.which(name) for name in SYSTEM_PROGRAMS} | {"relay": RELAY}
        for name, path in (programs | {"python3": os.path.realpath(sys.executable)}).items():
            if path:
                (self.home / "bin" / name).symlink_to(path)
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
            f'[url "{self.github.root}/"]\ninsteadOf = https://github.com/\n'
        )
        self.relay_home.mkdir(mode=0o700)
        self.configure(watch_pull_requests=False)  # or each pull request would start a process
        github = {"kind": "github", "api_url": self.github.url}
        self.configure(permission_modes={"claude": "default"}, forges={"github.com": github})
        self._clone()
        return self

    def _clone(self):
        """Make the user's clone, with the sample on main and pushed."""
        if _first_clone:
            for name, content in _first_clone.items():
                path = self.root / name
                path.mkdir(exist_ok=True) if content is None else path.write_bytes(content)
            self.git("update-index", "--refresh")  # the index knows files by their inodes and times
            return
        self.git("init", self.repo, cwd=self.root)
        self.git("remote", "add", "origin", "https://github.com/acme/widgets.git")
        self.land(SAMPLE)
        for folder in (self.repo, self.origin.path / "objects", self.origin.path / "refs"):
            for path in (folder, *sorted(folder.rglob("*"))):
                if path.suffix != ".sample":
                    _first_clone[path.relative_to(self.root)] = None if path.is_dir() else path.read_bytes()

    def __exit__(self, *exception):
        return self._stack.__exit__(*exception)

    def keep(self, context):
        """Enter a context, such as a server, that ends with the world."""
        return self._stack.enter_context(context)

    def add_pytest(self):
        """Put this suite's pytest on the PATH, without this suite's plugins, which would triple its time to start."""
        (self.home / "bin" / "pytest").symlink_to(RELAY.with_name("pytest"))
        self.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"

    def distrust(self):
        """Leave each agent as it is before its first start in this repository."""
        agents.install(self.home, self.model.url, [])

    def configure(self, **settings):
        path = self.relay_home / "config.json"
        path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))

    def relay(self, *args, cwd=None, code=0, stdin=b"", env=None, **limits):
        """Run a command to its end, and assert its exit code unless `code` is None."""
        stdin = stdin.encode() if isinstance(stdin, str) else stdin
        done = forked.run(list(map(str, args)), self._env(env), cwd or self.repo, stdin, limits)
        assert code in (None, done.returncode), f"relay {args} exited {done.returncode}:\n{done.stdout}{done.stderr}"
        assert "relay_cli/" not in done.stderr and "error: unexpected" not in done.stderr, done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self.relay(*args, "--json", **options).stdout)

    def spawn(self, *args, cwd=None, env=None, **options):
        """Start the installed command, in a process group of its own."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        argv, options = [self.home / "bin" / "relay", *map(str, args)], streams | options
        process = subprocess.Popen(argv, cwd=cwd or self.repo, env=self._env(env), start_new_session=True, **options)
        self._started.append(process)
        return process

    def terminal(self, *argv, cwd=None, env=None):
        """Run a command line in a real tmux."""
        return self._stack.enter_context(Tmux(argv, env=self._env(env), cwd=cwd or self.repo))

    def git(self, *args, cwd=None):
        done = subprocess.run(["git", *args], cwd=cwd or self.repo, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, f"git {args}: {done.stderr}"
        return done.stdout.rstrip("\n")

    def commit(self, files, message="Change files", cwd=None):
        write(cwd or self.repo, files)
        self.git("add", "--all", cwd=cwd)
        self.git("commit", "--allow-empty", "-m", message, cwd=cwd)
        return self.git("rev-parse", "HEAD", cwd=cwd)

    def land(self, files, message="Change files"):
        """Commit in the user's checkout, and push that to main."""
        commit = self.commit(files, message)
        self.git("push", "origin", "main")
        return commit

    def new(self, task="Add retry logic", *args, **options):
        return Project(self, self.json("new", task, "--no-launch", *args, **options))

    def project(self, slug):
        return Project(self, self.json("status", slug))

    def _env(self, changes):
        return {name: value for name, value in (self.env | (changes or {})).items() if value is not None}

    def processes(self, last_word=None):
        """What runs with this world's home, which only this test can have started. Any may end while it is read."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                is_ours = process.environ().get("HOME") == str(self.home) and process.pid != os.getpid()
                if is_ours and (last_word is None or process.cmdline()[-1:] == [last_word]):
                    found.append(process)
        return found

    def kill_everything(self, first=None):
        """Kill this world's processes, starting with the process `first`. Returns those that there were."""
        found = sorted(self.processes(), key=lambda process: first is None or process.pid != first.pid)
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        return found

    def _end_processes(self):
        self.kill_everything()
        for process in self._started:
            with process:
                process.kill()


class Project:
    """A project that the test drives by hand, as an agent would."""

    def __init__(self, world, view):
        self.world, self.view, self.slug, self.branch = world, view, view["slug"], view["branch"]
        self.dir, self.worktree = Path(view["dir"]), Path(view["worktree"])

    def relay(self, *args, **options):
        return self.world.relay(*args, cwd=self.worktree, **options)

    def git(self, *args):
        return self.world.git(*args, cwd=self.worktree)

    def commit(self, files, message="Change files"):
        return self.world.commit(files, message, cwd=self.worktree)

    def write(self, name, content):
        write(self.dir, {name: content})

    def status(self):
        return self.world.json("status", self.slug)

    def review(self, *findings, **pairings):
        """Write review.json. A finding is given by what differs from an open, important one."""
        usual = {"severity": "important", "status": "open", "path": "client.py", "line": 1, "summary": "It breaks"}
        listed = [{"id": f"F{number}"} | usual | finding for number, finding in enumerate(findings, 1)]
        claims = json.loads(path.read_text()) if (path := self.dir / "criteria.json").exists() else {}
        judged = {number: {"holds": True} for number in claims} | pairings
        head = self.git("rev-parse", "HEAD")
        self.write("review.json", json.dumps({"head": head, "findings": listed, "pairings": judged}))

    def advance(self, until="open-pr", files=None):
        """Do each phase that is due, properly, and stop before `until`."""
        brief = json.loads(self.relay("phase", "next", "--json").stdout)
        while (phase := brief["phase"]) not in (until, "open-pr"):
            if phase in ("clarify", "plan"):
                self.write(Path(brief["write"][0]).name, "Retry twice.\n")
            elif phase == "implement":
                self.commit(files or self._usual_change(), "Add retries")
            elif phase == "review":
                self.review()
            brief = json.loads(self.relay("phase", "done", phase, "--json").stdout)
        if not (self.dir / "pr.md").exists():
            self.write("pr.md", f"{self.view['title']}\n\nRequests fail now and then.\n")
        return self

    def _usual_change(self):
        """A function and its test. It is a document in a stack's layer, in an `unproved` test, and where no check would run it."""
        paths = {name: self.worktree / name for name in ("test_client.py", ".relay.toml")}
        is_layer = json.loads((self.dir / "manifest.json").read_text()).get("owner")
        is_checked = all(
            path.exists() and path.read_bytes().startswith(SAMPLE[name].encode()) for name, path in paths.items()
        )
        if is_layer or not (is_checked and self.world.changes_code):
            return {f"{self.slug}.md": "retry\n"}
        module = "with_" + re.sub(r"\W", "_", self.slug)
        return {
            f"{module}.py": "def attempts():\n    return 3\n",
            f"test_{module}.py": f"import {module}\n\nassert {module}.attempts() == 3\n",
        }

    def publish(self, files=None):
        """Take the project to an open pull request, and return the stand-in's."""
        number = json.loads(self.advance(files=files).relay("pr", "open", "--json").stdout)["number"]
        return next(pull for pull in self.world.origin.pulls if pull.number == number)
