"""Runs against a real Ollama, which the test starts on a free loopback port.

It needs `ollama` on the PATH, with the model pulled: `ollama pull smollm2:135m`. Set
OLLAMA_TEST_MODEL to use another. A model this small shows what a server does, and cannot judge.
"""

import os
import shutil
import subprocess

import httpx
import pytest

from misstep.system.processes import die_with_parent
from tests.cast import Script, record
from tests.commands import misstep
from tests.server import free_port, is_listening, wait_for
from traces_app.models import JudgeFailure, Opinion

MODEL = os.environ.get("OLLAMA_TEST_MODEL", "smollm2:135m")
CONTEXT_TOKENS = 2048


@pytest.fixture(scope="module")
def ollama_url():
    if not shutil.which("ollama"):
        pytest.skip("this test needs `ollama` on the PATH")
    port = free_port()
    options = {"HOST": f"127.0.0.1:{port}", "CONTEXT_LENGTH": str(CONTEXT_TOKENS), "NO_CLOUD": "1"}
    environment = os.environ | {f"OLLAMA_{name}": value for name, value in options.items()}
    with subprocess.Popen(
        ["ollama", "serve"], env=environment, preexec_fn=die_with_parent
    ) as server:
        try:
            wait_for(lambda: is_listening(port))
            url = f"http://127.0.0.1:{port}/v1"
            if httpx.get(f"{url}/models/{MODEL}", trust_env=False, timeout=60).is_error:
                pytest.skip(f"Ollama has no model {MODEL}: run `ollama pull {MODEL}`")
            yield url
        finally:
            server.terminate()


@pytest.mark.parametrize("pages", [0, 12], ids=["short", "longer than the context"])
def test_a_real_server_gives_a_checked_opinion(ollama_url, project, settings, pages):
    settings.JUDGE_URL, settings.JUDGE_MODEL = ollama_url, MODEL
    settings.JUDGE_MAX_REPLY_TOKENS, settings.JUDGE_TIMEOUT_SECONDS = 250, 300
    script = Script().call("issue_refund", {"id": 7}, error="The order is locked.")
    for page in range(pages):
        script.call("read_policy", {"page": page}, f"Rule {page}. {'Check the order first. ' * 40}")
    run = record(project, script.say("Your refund is on its way."))

    result = misstep("judge", "--project", "support")

    print(result.output, *Opinion.objects.values(), *JudgeFailure.objects.values(), sep="\n")
    assert result.exit_code == 0
    stored = Opinion.objects.get()
    assert (stored.model, bool(stored.shortened)) == (MODEL, bool(pages))
    assert stored.input_tokens > 500
    assert stored.origin_anchor in {None, *(step.anchors[0] for step in run.steps.all())}
