"""A real `misstep serve` for end-to-end and browser tests. Each test uses a project of its own."""

import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

import httpx
import psutil
import pytest
from django.core.signals import request_finished, request_started

from misstep.system.processes import die_with_parent
from tests.migrated import migrated


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=90):
    """The first true result of calling `condition`."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if result := condition():
                return result
        time.sleep(0.05)
    raise TimeoutError(f"still false after {seconds} seconds: {condition.__qualname__}")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def still_running(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return [process for process in processes if lives(process)]


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_for(lambda: not still_running(processes))


def family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


class Installation:
    """A data directory with its settings, used from outside: by commands and over HTTP."""

    misstep = (sys.executable, "-m", "misstep")

    def __init__(self, data_dir, **settings):
        self.data_dir = data_dir
        self.port = free_port()
        self.grpc_port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {
            "MISSTEP_DATA_DIR": str(data_dir),
            "MISSTEP_QUIET_SECONDS": "2",
            "MISSTEP_LOG_ERROR_TEXT": "1",
            "MISSTEP_LOG_JSON": "0",
            **settings,
        }
        self.environment.pop("DJANGO_ALLOW_ASYNC_UNSAFE", None)  # for the test process alone
        self._clients = {}
        self.keys = {}

    def cli(self, *arguments, check=True, env=None):
        """Run `misstep ARGUMENTS` on this data directory; the result has text output."""
        result = subprocess.run(
            [*self.misstep, *map(str, arguments)],
            env=self.environment | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert result.returncode == 0 or not check, result.stderr
        return result

    def key(self, project):
        """A key that sends, reads and reviews. Asking for it creates the project."""
        if project not in self.keys:
            self.keys[project] = self.cli("keys", "create", "--project", project).stdout.strip()
        return self.keys[project]

    def api(self, project):
        """An HTTP client for the project's API: `server.api("shop").get("runs")`."""
        if project not in self._clients:
            self._clients[project] = httpx.Client(
                base_url=f"{self.url}/api/v1/projects/{project}/",
                headers={"Authorization": f"Bearer {self.key(project)}"},
                timeout=60,
                trust_env=False,
            )
        return self._clients[project]

    def wait_until_analysed(self, project, seconds=90):
        """The project's status, once no run is pending."""
        api = self.api(project)

        def settled():
            status = api.get("status").json()
            return status.get("pending_runs") == 0 and status

        return wait_for(settled, seconds)

    def is_healthy(self):
        return httpx.get(f"{self.url}/healthz", timeout=30, trust_env=False).status_code == 200


class Server(Installation):
    """`with Server(folder, MISSTEP_X="1") as server:` runs one with settings of its own."""

    def __init__(self, data_dir, *options, **settings):
        super().__init__(data_dir, **settings)
        self.options = options
        self.log = data_dir.with_name(f"{data_dir.name}.log")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        ports = ["--port", str(self.port), "--grpc-port", str(self.grpc_port)]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*self.misstep, "serve", "--no-browser", *ports, *self.options],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.log.parent,  # in the checkout, another release would import its modules
                preexec_fn=die_with_parent,
            )
        try:
            self.sign_in_url = wait_for(self._printed_link)
            wait_for(lambda: not self.grpc_port or is_listening(self.grpc_port))
        except BaseException:
            self.stop()
            raise

    def stop(self, how=signal.SIGINT):
        for client in self._clients.values():
            client.close()
        self._clients.clear()
        self.process.send_signal(how)
        return self.process.wait(90)

    def key(self, project):
        """Made on the owner's pages, which is far quicker than starting a command."""
        if project not in self.keys:
            with httpx.Client(base_url=self.url, timeout=60, trust_env=False) as owner:
                owner.get(self.sign_in_url)
                owner.get("projects")
                form = {"csrfmiddlewaretoken": owner.cookies["misstep_csrf"], "scope": "review"}
                owner.post("projects", data=form | {"name": project})
                page = owner.post(f"p/{project}/setup/keys", data=form).raise_for_status()
            self.keys[project] = re.search(r"msk_[0-9a-f]{48}", page.text)[0]
        return self.keys[project]

    def processes(self):
        return family(self.process)

    def _printed_link(self):
        output = self.log.read_text()
        assert self.process.poll() is None, output
        assert "Traceback" not in output, output
        link = re.search(r"Sign in with this link:\s+(\S+)\n", output)
        return link and link[1]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    data_dir = migrated(tmp_path_factory.mktemp("server") / "data")
    with Server(data_dir, MISSTEP_WORKER_PROCESSES="1") as running:
        yield running


@pytest.fixture(autouse=True)
def requests_end_before_the_database_is_emptied(request):
    """A closed page's last request may still be reading, and would deadlock with TRUNCATE."""
    if "live_server" not in request.fixturenames:
        yield
        return
    request.getfixturevalue("transactional_db")
    serving = set()

    def started(**_):
        serving.add(threading.current_thread())

    def finished(**_):
        serving.discard(threading.current_thread())

    request_started.connect(started)  # weakly, so only until this fixture ends
    request_finished.connect(finished)
    yield
    finished()  # the test's own client may have left a stream unread
    wait_for(lambda: not any(thread.is_alive() for thread in serving.copy()))
