"""An OpenAI-compatible server on the loopback address that replies as a test tells it to.

A reply is a dict (sent as the model's JSON), a string (sent as the model's text), a `Raw`, `HANG`,
or a function that takes the prompt's text and returns one of those.
"""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from metrics_app.analysis import drain
from traces_app.jobs.running import finish_jobs

KEY = "judge-key-5f1c9e7a"
MODEL = "scripted"
HANG = object()


@dataclass
class Raw:
    """A whole HTTP response."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def opinion(outcome="success", origin_step=None, cause=None, quote="", reason="It says so."):
    return {
        "outcome": outcome,
        "origin_step": origin_step,
        "cause": cause,
        "quote": quote,
        "reason": reason,
    }


def answer(value="yes", step=None, quote="", reason="It says so."):
    return {"answer": value, "step": step, "quote": quote, "reason": reason}


def completion(content, prompt_tokens, finish_reason="stop", **message):
    text = json.dumps(content) if isinstance(content, dict) else content
    choice = {"message": {"content": text, **message}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 20}
    return Raw(200, {"choices": [choice], "usage": usage, "model": MODEL})


def prompt_of(request):
    return "\n".join(message["content"] for message in request["messages"])


class ScriptedJudge(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies = [opinion()]
        self.requests, self.headers = [], []
        self.context_tokens = None  # it silently cuts a longer prompt
        self.takes_formats = {"json_schema", "json_object"}
        self.hanging, self.released = threading.Event(), threading.Event()

    def reply(self, *replies):
        """They are given in this order, and the last one is repeated."""
        self.replies = list(replies)

    @property
    def prompts(self):
        return [prompt_of(request) for request in self.requests]

    def respond(self, request):
        wanted = request.get("response_format", {}).get("type")
        if wanted and wanted not in self.takes_formats:
            return Raw(400, {"error": {"message": f"response_format {wanted} is not supported"}})
        prompt = prompt_of(request)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(prompt) if callable(reply) else reply
        if reply is HANG:
            self.hanging.set()
            self.released.wait()
            return Raw(500)
        if isinstance(reply, Raw):
            return reply
        tokens = len(prompt) // 4
        return completion(reply, min(tokens, self.context_tokens or tokens))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append(self.headers)
        reply = self.server.respond(request)
        body = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        with suppress(ConnectionError):  # the client has given up
            self.send_response(reply.status)
            for name, value in (headers | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def scripted_judge():
    with ScriptedJudge() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()


@pytest.fixture
def judge(settings, monkeypatch):
    """A scripted judge that the installation is configured to use. No project has turned it on."""
    monkeypatch.setattr("metrics_app.judge.attempts.FIRST_WAIT_SECONDS", 0)
    with scripted_judge() as server:
        settings.JUDGE_URL, settings.JUDGE_MODEL, settings.JUDGE_API_KEY = server.url, MODEL, KEY
        yield server


def run_jobs(project):
    """As a server does. A command would leave the judge's job out."""
    finish_jobs(project, as_server=True)
    drain(project)  # a reply has its run analysed again
    finish_jobs(project, as_server=True)
