"""The Linux sandbox on the real kernel. Each test aims only at its own folders, processes and loopback servers."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from relay_cli import sandboxes
from relay_cli.sandboxes import landlock, refusals
from relay_cli.sandboxes.protocol import Rules
from relay_cli.store import processes
from tests.rig.world import wait_until, write

NO_NAMESPACES = 'for kind in user net mnt; do echo 0 > /proc/sys/user/max_${kind}_namespaces; done; exec "$@"'
SETTINGS = {
    "as it is": [],
    "unprivileged": ["unshare", "--map-user=1000", "--map-group=1000"],
    "no namespaces": ["unshare", "--map-root-user", "sh", "-c", NO_NAMESPACES, "sh"],  # the limits are that namespace's
}
WRAP = """
import json, os, sys
from relay_cli import sandboxes
from relay_cli.sandboxes.protocol import Rules
argv = sandboxes.available().wrap(sys.argv[2:], Rules(*json.loads(sys.argv[1])))
os.execv(argv[0], argv)
"""
everywhere = pytest.mark.parametrize("setting", SETTINGS)


class Box:
    def __init__(self, root):
        self.inside, self.outside, self.notes = root / "in side", root / "out side", root / "notes"
        write(root, {"in side/own": "own", "out side/data": "kept"})

    def wrap(self, *argv, has_network=False):
        return sandboxes.available().wrap(argv, Rules([self.inside], has_network, 1, self.notes))

    def later(self, has_network=False, port=1):
        """Words that find out what works where they run, and then confine the rest of the command."""
        rules = [[str(self.inside)], has_network, port, str(self.notes)]
        return [sys.executable, "-c", WRAP, json.dumps(rules)]

    def run(self, argv, **options):
        return subprocess.run(argv, cwd=self.inside, capture_output=True, text=True, timeout=30, **options)

    def python(self, code, setting="as it is", **rules):
        return self.run([*SETTINGS[setting], *self.later(**rules), sys.executable, "-Sc", code])


@pytest.fixture
def box(tmp_path_factory):
    return Box(tmp_path_factory.mktemp("b"))


@everywhere
def test_nothing_outside_can_be_changed(box, setting):
    attempts = """
        echo x > "$0/data"; echo x >> "$0/data"; truncate -s0 "$0/data"; touch "$0/new"; mkdir "$0/folder"
        ln -s x "$0/link"; mkfifo "$0/pipe"; mv own "$0/"; mv "$0/data" moved; ln "$0/data" hard && echo x > hard
        ln -s "$0/data" soft; echo x > soft; rm -r "$0"; cat "$0/data"
    """
    done = box.run([*SETTINGS[setting], *box.later(), "sh", "-c", attempts, box.outside])
    assert done.stdout == "kept" and os.listdir(box.outside) == ["data"]
    assert box.outside / "new" in refusals.folders(done.stderr, [box.inside])


@everywhere
def test_ordinary_work_goes_on_inside(box, setting):
    code = """if True:
        import multiprocessing, os, socket
        os.mkdir("a"); os.rename("own", "a/own"); os.chmod("a/own", 0o700); os.truncate("a/own", 0)
        open("/dev/null", "w"); open("/dev/stderr", "w"); os.openpty(); multiprocessing.Lock()
        server = socket.create_server(("127.0.0.1", 0)); socket.create_connection(server.getsockname())
        local = socket.socket(socket.AF_UNIX); local.bind("s"); local.listen(); socket.socket(socket.AF_UNIX).connect("s")
    """
    done = box.python(code, setting)
    assert (done.returncode, done.stderr) == (0, "")
    assert (box.inside / "a/own").stat().st_uid == os.getuid() and not refusals.tried_network(box.notes)


@pytest.mark.parametrize("setting", ["as it is", "unprivileged"])
@pytest.mark.parametrize("has_network", [False, True])
def test_modes_and_times_outside_stay(box, setting, has_network):
    before, mounts = (box.outside / "data").stat(), Path("/proc/self/mountinfo").read_text()
    script = 'chmod 0 "$0"; touch -cd 2001-01-01 "$0"; echo ran'
    done = box.run([*SETTINGS[setting], *box.later(has_network), "sh", "-c", script, box.outside / "data"])
    assert done.stdout == "ran\n" and (box.outside / "data").stat() == before
    assert Path("/proc/self/mountinfo").read_text() == mounts


@everywhere
@pytest.mark.parametrize("kind", ["tcp", "path", "abstract"])
def test_another_server_is_reached_only_with_the_network(box, setting, kind):
    family = socket.AF_INET if kind == "tcp" else socket.AF_UNIX
    address = {"tcp": ("127.0.0.1", 0), "path": str(box.outside / "s"), "abstract": f"\0{box.outside}"}[kind]
    with socket.create_server(address, family=family) as server:
        write(box.inside, {"client.py": f"import socket\nsocket.socket({family}).connect({server.getsockname()!r})"})
        refused = box.python("import client", setting)
        assert refused.returncode == 1 and refusals.servers(refused.stderr), refused.stderr
        assert refusals.tried_network(box.notes) == (kind == "tcp" and setting != "no namespaces")
        assert box.python("import client", setting, has_network=True).returncode == 0
        assert not refusals.tried_network(box.notes)


def test_filtered_network_opens_the_port_of_the_run(box):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        assert box.python(code, "no namespaces", port=server.getsockname()[1]).returncode == 0


def test_private_network_has_every_port_free_and_notes_a_lost_datagram(box):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        at = server.getsockname()
        code = f"from socket import *; s = socket(type=SOCK_DGRAM); s.sendto(b'x', {at}); socket(type=SOCK_DGRAM).bind({at})"
        assert box.python(code).returncode == 0 and refusals.tried_network(box.notes)


@pytest.mark.parametrize(("setting", "network"), list(zip(SETTINGS, ["private", "private", "filtered"], strict=True)))
def test_abilities_say_what_works(box, setting, network):
    code = "from relay_cli import sandboxes; print(*sandboxes.available().abilities())"
    assert box.run([*SETTINGS[setting], sys.executable, "-c", code]).stdout == f"True {network}\n"


@everywhere
def test_sandbox_inside_the_sandbox_confines_further(box, setting):
    (box.inside / "inner").mkdir()
    inner = [sys.executable, "-c", WRAP, json.dumps([["inner"], False, 1, "notes"])]
    box.run([*SETTINGS[setting], *box.later(), *inner, "touch", "inner/yes", "no"])
    assert (box.inside / "inner/yes").exists() and not (box.inside / "no").exists()


@everywhere
def test_another_process_cannot_be_killed(box, setting):
    with processes.tethered(["sleep", "60"]) as other:
        assert "PermissionError" in box.python(f"import os; os.kill({other.pid}, 9)", setting).stderr
        assert other.poll() is None


@pytest.mark.parametrize("has_network", [False, True])
@pytest.mark.parametrize(
    "argv",
    [
        ["env"],
        ["grep", "-E", "Sig(Ign|Blk)|NSpgid", "/proc/self/status"],
        ["ls", "/proc/self/fd"],
        ["sh", "-c", 'echo "$@"; exit 7', "sh", "--", ""],
        *(["sh", "-c", f"kill -{name} $$"] for name in ("TERM", "KILL", "PIPE", "INT", "ABRT")),
    ],
)
def test_command_starts_and_ends_as_it_would_unconfined(box, argv, has_network):
    env = {"PATH": os.defpath, "PYTHONHOME": "/nowhere", "ODD": "a=\udcff\n"}
    plain, confined = (
        box.run(each, env=env, errors="replace") for each in (argv, box.wrap(*argv, has_network=has_network))
    )
    assert (confined.returncode, confined.stdout, confined.stderr) == (plain.returncode, plain.stdout, plain.stderr)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_signal_to_the_launcher_ends_the_command(box, number):
    with processes.tethered(box.wrap("sh", "-c", "echo $$; exec sleep 60"), stdout=subprocess.PIPE) as launcher:
        command = psutil.Process(int(launcher.stdout.readline()))
        launcher.send_signal(number)
        assert launcher.wait(10) == -number
        wait_until(lambda: not Path(f"/proc/{command.pid}/exe").exists(), 10)


def test_output_in_a_file_can_be_opened_again(box):
    with (box.outside / "log").open("w") as log:
        subprocess.run(box.wrap("sh", "-c", "echo said > /dev/stdout"), stdout=log, cwd=box.inside)
    assert (box.outside / "log").read_text() == "said\n"


def test_single_file_can_be_opened_for_writing(box):
    rules = Rules([box.outside / "data"], False, 1, box.notes)
    box.run(landlock.wrap(["sh", "-c", 'echo new > "$0/data"; touch "$0/other"', str(box.outside)], rules))
    assert {path.name: path.read_text() for path in box.outside.iterdir()} == {"data": "new\n"}


def test_command_does_not_run_if_the_rules_cannot_be_applied(box):
    missing = landlock.wrap(["touch", "ran"], Rules([box.inside, box.outside / "gone"], False, 1, box.notes))
    for argv in (missing, [*SETTINGS["no namespaces"], *box.wrap("touch", "ran")]):
        done = box.run(argv)
        assert done.returncode == landlock.NOT_STARTED and "did not run" in done.stderr
        assert not (box.inside / "ran").exists()


@pytest.mark.agent
def test_sandbox_works_inside_that_of_codex(world):
    box = Box(world.repo)
    settings = ["-c", 'sandbox_mode="workspace-write"', "-c", "sandbox_workspace_write.network_access=true"]
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket\nopen('in side/yes', 'w')\nprint(socket.socket().connect_ex({server.getsockname()}) > 0)\nopen('no', 'w')"
        argv = ["codex", "sandbox", *settings, "--", *box.later(), sys.executable, "-c", code]
        done = subprocess.run(argv, cwd=world.repo, env=world.env, capture_output=True, text=True)
    assert done.stdout == "True\n", done.stderr
    assert (box.inside / "yes").exists() and not (world.repo / "no").exists()
