"""The real Gitea on loopback, with SQLite, and the people who use it."""

import base64
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import requests

from tests.rig.world import wait_until

PROGRAMS = Path(__file__).parent / "tools/conda/bin"
PASSWORD = "not-a-secret"
SETTINGS = """
RUN_USER = {user}
WORK_PATH = {root}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 3
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[oauth2]
ENABLED = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


@contextmanager
def running():
    """Gitea does not run as root, so root starts it as `nobody`, from a folder that `nobody` can reach."""
    account = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port, settings = probe.getsockname()[1], Path(root, "app.ini")
        settings.write_text(SETTINGS.format(user=account.pw_name, root=root, port=port))
        argv = [shutil.copy(PROGRAMS / "gitea", root), "--config", settings]
        options = {"cwd": root, "env": {"HOME": root, "USER": account.pw_name, "PATH": os.environ["PATH"]}}
        if not os.getuid():
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            for path in (root, settings):
                os.chown(path, account.pw_uid, account.pw_gid)
        admin = f"admin user create --admin --username acme --email acme@example.com --password {PASSWORD}"
        for command in ("migrate", admin):
            subprocess.run([*argv, *command.split()], check=True, **options)
        probe.close()
        with subprocess.Popen([*argv, "web"], **options) as process:
            try:
                yield Gitea(f"http://127.0.0.1:{port}", process)
            finally:
                process.kill()


class Gitea:
    """`acme` owns each repository. Relay's user `me` and the reviewer `alice` may write, and `mallory` only read."""

    def __init__(self, url, process):
        self.url, self.tokens, self._numbers = url, {}, count(1)
        self._session = requests.Session()
        self._session.trust_env = False
        wait_until(lambda: process.poll() is not None or self._answers())
        for name in ("acme", "me", "alice", "mallory"):
            if name != "acme":
                user = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
                self.call("POST", "/admin/users", **user, must_change_password=False)
            wanted = {"name": "tests", "scopes": ["all"]}
            made = self._session.post(f"{url}/api/v1/users/{name}/tokens", json=wanted, auth=(name, PASSWORD))
            self.tokens[name] = made.json()["sha1"]

    def _answers(self):
        with suppress(requests.ConnectionError):
            return self._session.get(f"{self.url}/api/healthz").ok

    def call(self, method, path, by="acme", **body):
        headers = {"Authorization": f"token {self.tokens[by]}"}
        answer = self._session.request(method, f"{self.url}/api/v1{path}", json=body or None, headers=headers)
        answer.raise_for_status()
        return answer.json() if answer.content else None

    def create_repo(self, me="admin", **options):
        return Repo(self, f"widgets{next(self._numbers)}", me, options)


class Repo:
    def __init__(self, server, name, me, options):
        self.server, self.name, self.url = server, name, f"{server.url}/acme/{name}"
        server.call("POST", "/user/repos", name=name, default_branch="main", **options)
        self.call("PUT", "/collaborators/me", permission=me)
        self.call("PUT", "/collaborators/alice", permission="write")

    def call(self, method, path, **body):
        return self.server.call(method, f"/repos/acme/{self.name}{path}", **body)

    def add_file(self, path, text, **branches):
        self.call("POST", f"/contents/{path}", content=base64.b64encode(text.encode()).decode(), **branches)

    def pulls(self):
        return self.call("GET", "/pulls?state=all&sort=oldest")

    def merge(self, number, method="squash", **options):
        def is_merged():
            try:
                self.call("POST", f"/pulls/{number}/merge", Do=method, **options)
            except requests.HTTPError as error:
                assert "try again later" in error.response.text, error.response.text
                return False
            return True

        wait_until(is_merged)
