"""A webhook and a mail server on the loopback address, which keep what they are sent."""

import json
import socketserver
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler


class _Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.received.append(body)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


class _Mail(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.received.append(message_from_bytes(data, policy=policy.default))
            self.wfile.write(b"250 ok\r\n")


@contextmanager
def _serving(handler, port):
    with socketserver.ThreadingTCPServer(("127.0.0.1", port), handler) as receiver:
        receiver.received, receiver.status, receiver.port = [], 200, receiver.server_address[1]
        threading.Thread(target=receiver.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()


def webhook(port=0):
    """`received` has each JSON body. With another `status` than 200, it refuses them."""
    return _serving(_Webhook, port)


def mail_server(port=0):
    return _serving(_Mail, port)


def webhook_url(port):
    return f"json://127.0.0.1:{port}/hook/s3cret-token"


def mail_url(port):
    return f"mailto://127.0.0.1:{port}?from=misstep@example.com&to=team@example.com"
