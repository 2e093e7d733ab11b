"""A loopback server that answers through a function, and misbehaves as its `faults` say."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3

from tests.rig.github.faults import Faults


class Front(ThreadingHTTPServer):
    """`answer(method, path, headers, body)` returns a status, headers and bytes."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.faults, self.requests = answer, Faults(), []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def forwarding_to(url):
    def answer(method, path, headers, body):
        got = urllib3.request(method, url + path, body=body, headers=dict(headers), redirect=False, retries=False)
        return got.status, {k: v for k, v in got.headers.items() if k.startswith(("X-", "Location"))}, got.data

    return answer


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        body, line = self.rfile.read(int(self.headers.get("Content-Length", 0))), f"{self.command} {self.path}"
        self.server.requests.append(line)
        fault = self.server.faults.for_request(line)
        if not fault or fault.after:
            status, headers, payload = self.server.answer(self.command, self.path, self.headers, body)
        if fault and fault.kind == "drop":
            return
        if fault:
            status, payload = fault.status, b'{"message": "Not today"}'
            headers = {"Retry-After": fault.retry_after} if fault.retry_after else {}
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(payload)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_PUT = do_PATCH = serve

    def log_message(self, *_):
        pass
