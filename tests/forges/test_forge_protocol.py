"""What the contract suite leaves out: plain git, and GitHub's issue pages and connections."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from relay_cli import forges
from relay_cli.forges.errors import ForgeError
from relay_cli.forges.model import Destination, Repository
from tests.rig.github import fixtures

machine, hub, widgets = fixtures.machine, fixtures.hub, fixtures.widgets
WIDGETS = Repository("github.com", "acme", "widgets")
TARGET = Destination(WIDGETS, WIDGETS)


def test_comments_are_read_past_the_first_page(widgets):
    forge = forges.of(WIDGETS)
    number = forge.open_pull(TARGET, "retry", "main", "Retry", "Why", False).number
    for count in range(101):
        widgets.pulls[0].comment(f"Note\r\n{count}", by="alice")
    found = [(comment.author, comment.body) for comment in forge.issue_comments(WIDGETS, number)]
    assert found == [("alice", f"Note\n{count}") for count in range(101)]


def test_an_unknown_host_is_plain_git(machine):
    repository = Repository("git.example.test", "acme", "widgets")
    forge = forges.of(repository)
    assert forge.missing_token(repository.host) is None
    assert forge.find_pull(Destination(repository, repository), "retry") is None
    with pytest.raises(ForgeError, match="not a forge that Relay knows"):
        forge.get_pull(repository, 1)


def test_requests_share_a_connection_until_the_token_changes(machine, monkeypatch):
    ports = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            ports.append(self.client_address[1])
            body = b'{"login": "%s"}' % self.headers["Authorization"].split()[-1].encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        machine.set_api_urls({"github.com": f"http://127.0.0.1:{server.server_port}"})
        try:
            for token in ("first", "first", "first", "second"):
                monkeypatch.setenv("GH_TOKEN", token)
                assert forges.of(WIDGETS).current_user(WIDGETS.host) == token
        finally:
            server.shutdown()
    assert ports[0] == ports[1] == ports[2] != ports[3]
