"""What `misstep serve` does once the database is up. Needs Django."""

import http.client
import os
import sys
import threading
import time
import webbrowser
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib import import_module
from urllib.parse import urljoin, urlsplit

from django.conf import settings
from django.db import connection

from misstep.cli import console
from misstep.postgres.private import PrivatePostgres
from misstep.server.jobs import run_beat
from misstep.server.ports import local_url
from misstep.server.supervisor import Child, supervise
from review_app.accounts.links import owner_sign_in_path


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    grpc_port: int
    demo: bool
    open_browser: bool

    @property
    def url(self) -> str:
        return local_url(self.host, self.port)

    def run(self, postgres: PrivatePostgres | None) -> None:
        threading.Thread(target=self._welcome, args=[self._sign_in_link()], daemon=True).start()
        connection.close()
        # Beat only sends a message now and then, which is not worth a process's memory.
        threading.Thread(target=run_beat, daemon=True).start()
        supervise(self._children(), [postgres.start_if_stopped] if postgres else [])

    def _children(self) -> list[Child]:
        parts = {"web": ["--host", self.host, "--port", str(self.port)], "worker": []}
        if self.grpc_port:
            parts["grpc"] = ["--host", self.host, "--port", str(self.grpc_port)]
        misstep = [sys.executable, "-P", "-m", "misstep"]
        return [Child(part, [*misstep, part, *options]) for part, options in parts.items()]

    def _welcome(self, link: str) -> None:
        while not self._is_up():
            time.sleep(0.05)
        print(self._banner(link), flush=True)
        if self.demo:
            with console.status("Running the demo agent"):
                import_module("misstep.demo").fill_if_empty(self.url)
        connection.close()
        if self.open_browser and _has_a_screen():
            webbrowser.open(link)

    def _is_up(self) -> bool:
        probe = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=30)
        with suppress(OSError, http.client.HTTPException), closing(probe):
            probe.request("GET", "/healthz")
            return probe.getresponse().status == 200
        return False

    def _sign_in_link(self) -> str:
        return urljoin(settings.PUBLIC_URL or self.url, owner_sign_in_path())

    def _banner(self, link: str) -> str:
        lines = [
            "Misstep is running. Sign in with this link:",
            f"  {link}",
            "",
            "Point your agent's OpenTelemetry exporter at it:",
            f"  export OTEL_EXPORTER_OTLP_ENDPOINT={settings.PUBLIC_URL or self.url}",
        ]
        if settings.PUBLIC_URL or not settings.LISTENS_ON_LOOPBACK:
            lines.append('  export OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20KEY"')
            lines.append("  `misstep keys create` prints a KEY.")
        if self.grpc_port:
            lines.append(f"  A gRPC exporter takes {local_url(self.host, self.grpc_port)} instead.")
        return "\n".join(["", *lines, "", f"Data is in {settings.DATA_DIR}. Ctrl-C stops.", ""])


def _has_a_screen() -> bool:
    """Without one, Python would start a text browser over the server's own output."""
    return sys.platform != "linux" or any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    )
