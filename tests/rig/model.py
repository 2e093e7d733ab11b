"""A scripted model on loopback, which the real agent programs take for Anthropic's, OpenAI's or Google's.

A script turns a `Request` into the next step. It is a plain function (`model.script = fn`), or a generator that is
started once for each conversation (`model.play(fn)`):

    def author(first):
        out = yield Shell("relay phase next")
        assert "clarify" in out.last
        yield Say("done")
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.rig import wire
from tests.rig.wire import INPUT_TOKENS, OUTPUT_TOKENS, Call, Fail, Request, Say, Shell, Subagent

__all__ = ["INPUT_TOKENS", "OUTPUT_TOKENS", "Call", "Fail", "Request", "Say", "ScriptedModel", "Shell", "Subagent"]


class ScriptedModel:
    def __init__(self):
        self.script = lambda request: Say("Done.")
        self.requests = []
        self.without_tools = False  # whether a request that offers no tools is a step too
        self.input_tokens = self.output_tokens = 0
        self._errors = []
        self._lock = threading.Lock()
        self._conversations = {}  # a call's id, or how a conversation opened -> its number
        self._count = 0
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
        self.check()

    def check(self):
        """Raise the first exception that a script has raised since the last check."""
        errors, self._errors = self._errors, []
        if errors:
            raise errors[0]

    def play(self, script):
        """Run a generator for each conversation. One that has ended says "Done."; a new `play` starts afresh."""
        waiting, failed = {}, {}

        def step(request):
            position = (request.conversation, len(request.prompts), len(request.results))
            if position in failed:  # the programs retry, and a retry is not the next step
                return failed[position]
            # Taken out while it runs: if it blocks and its agent is killed and resumed, a new one starts.
            generator = waiting.pop(request.conversation, None)
            try:
                chosen = generator.send(request) if generator else next(generator := script(request))
            except StopIteration as end:
                chosen = end.value or Say("Done.")
            finally:
                waiting.setdefault(request.conversation, generator)
            if isinstance(chosen, Fail):
                failed[position] = chosen
            return chosen

        self.script = step

    def _answer(self, headers, body):
        """The status, content type, body and other headers of the reply."""
        heard = wire.read(headers, body)
        request = heard.request
        with self._lock:
            self._count += 1
            call_id = f"toolu_{self._count:06}"
            known = heard.replied and self._conversations.get(heard.last_call or heard.opening)
            request.conversation = known or self._count
            if request.tools:
                self._conversations[call_id] = self._conversations[heard.opening] = request.conversation
        if heard.is_aside or not (request.tools or self.without_tools):  # the program wants a title or a summary
            return *wire.reply(request.agent, body, Say("Scripted"), call_id, counted=False), {}
        step = heard.follow_up or self._next_step(request)
        if not isinstance(step, Fail):
            with self._lock:
                self.input_tokens += INPUT_TOKENS
                self.output_tokens += OUTPUT_TOKENS
        return *wire.reply(request.agent, body, step, call_id), step.headers if isinstance(step, Fail) else {}

    def _next_step(self, request):
        self.requests.append(request)
        try:
            step = self.script(request)
            assert isinstance(step, Say | Shell | Subagent | Call | Fail), f"a script gave {step!r}, which is no step"
        except BaseException as error:  # pytest.fail raises outside Exception
            self._errors.append(error)
            return Say(f"The script failed: {error!r}")
        return step


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        except (ValueError, ConnectionError):
            return  # the agent was killed while it sent this
        path = self.path.partition("?")[0]
        if gemini := re.fullmatch(r"/v1beta/models/(.+):(streamG|g)enerateContent", path):
            body |= {"model": gemini[1], "stream": gemini[2] != "g"}
        elif path not in ("/v1/messages", "/v1/responses"):
            self.send_error(404)
            return
        status, content_type, text, headers = self.server.model._answer(self.headers, body)
        data = text.encode()
        try:
            self.send_response(status)
            self.send_header("content-type", content_type)
            self.send_header("content-length", str(len(data)))
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # the agent was killed while the script ran

    def log_message(self, *arguments):
        pass
