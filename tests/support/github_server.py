"""The GitHub stand-in on loopback: real HTTP, checked against GitHub's description, with faults on demand."""

import json
import re
import socket
import threading
import traceback
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.github_api import Api, Failure
from tests.support.github_description import check_reply, check_request, operation_for
from tests.support.github_site import REPOSITORY, Site

TOKEN = "token-of-the-stand-in"


@dataclass
class _Interference:
    pattern: str
    times: int
    act: Callable[[], None]
    # The request has its effect first.
    late: bool = False


class GitHub(Site):
    def __init__(self):
        super().__init__()
        self.api = Api(self)
        self.url = ""
        # "/api/v3" on GitHub Enterprise.
        self.prefix = ""
        # Such as "POST /issues/1/comments".
        self.requests = []
        self.violations = []
        # Given a GraphQL request's body, this may return a reply to send in place of the true one.
        self.override_query = lambda body: None
        self._interferences = []

    @property
    def writes(self):
        return [request for request in self.requests if not request.startswith(("GET", "POST /graphql"))]

    def fail(self, pattern, status, message="Server Error", headers=None, times=1, late=False):
        """Status 0 hangs up without an answer."""

        def act():
            raise Failure(status, message, headers or {})

        self._interferences.append(_Interference(pattern, times, act, late))

    def meanwhile(self, pattern, act):
        """Something else happens just before such a request arrives."""
        self._interferences.append(_Interference(pattern, 1, act))

    def mend(self):
        self._interferences.clear()

    @contextmanager
    def serving(self, listener=None):
        listener = listener or socket.create_server(("127.0.0.1", 0))
        server = HTTPServer(listener.getsockname(), _Handler, bind_and_activate=False)
        server.socket.close()
        server.socket, server.github = listener, self
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield self
        finally:
            server.shutdown()
            server.server_close()
        assert not self.violations, "\n".join(self.violations)

    def answer(self, verb, target, authorization, body):
        path, query = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query))
        is_query = path == f"{self.prefix.removesuffix('/v3')}/graphql"
        assert is_query or path.startswith((f"{self.prefix}/repos/{REPOSITORY}/", "/repos/pytorch/pytorch/")), path
        request = f"{verb} {'/graphql' if is_query else unquote(path).partition(REPOSITORY)[2]}"
        self.requests.append(request)
        if authorization != f"token {TOKEN}" and (authorization or verb != "GET"):
            raise Failure(401, "Bad credentials")
        self._interfere(request, late=False)
        reply = self._graphql(body) if is_query else self._rest(verb, path, query, body)
        self._interfere(request, late=True)
        return reply

    def _graphql(self, body):
        reply = self.override_query(body)
        return (200, reply, {}) if reply else (*self.api.graphql(body), {})

    def _rest(self, verb, path, query, body):
        operation, variables = operation_for(verb, path.removeprefix(self.prefix))
        check_request(operation, query, body)
        handler = getattr(self.api, re.sub("[/-]", "_", operation["operationId"]))
        own = {name: unquote(value) for name, value in variables.items() if name not in ("owner", "repo")}
        status, reply = handler(query, body, **own)
        headers = {}
        if verb == "GET" and isinstance(reply, list):
            size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
            if page * size < len(reply):
                headers["Link"] = f'<{self.url}{path}?{urlencode({**query, "page": page + 1})}>; rel="next"'
            reply = reply[(page - 1) * size : page * size]
        check_reply(operation, status, reply)
        return status, reply, headers

    def _interfere(self, request, late):
        for one in self._interferences:
            if one.times and one.late == late and re.search(one.pattern, request):
                one.times -= 1
                one.act()


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        github = self.server.github
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "null")
        try:
            status, reply, headers = github.answer(self.command, self.path, self.headers["Authorization"], body)
        except Failure as failure:
            status, reply, headers = failure.status, {"message": failure.message}, failure.headers
        except Exception:
            github.violations.append(f"{self.command} {self.path}\n{traceback.format_exc()}")
            status, reply, headers = 400, {"message": "The stand-in rejects this request"}, {}
        if status:
            content = b"" if reply is None else json.dumps(reply).encode()
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass
