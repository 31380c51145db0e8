"""The OpenAPI schema is valid, and no request that it suggests, right or wrong, breaks the API."""

import pytest
import schemathesis
from django.core.management import call_command
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode

from tests.cast import Script, record
from tests.thorough import only_if_thorough
from traces_app.access.keys import create_key
from traces_app.access.roles import Scope

EXAMPLES = 10  # for each operation and mode


def test_the_schema_is_valid_and_describes_every_view(db, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")
    assert "/api/v1/projects/{project}/runs:" in (tmp_path / "schema.yml").read_text()


@pytest.fixture
def schema(db):
    """Served in this process, inside the test's transaction, which a request would close."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield schemathesis.openapi.from_wsgi("/api/schema", get_wsgi_application())
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@only_if_thorough
@pytest.mark.parametrize("mode", list(GenerationMode))
def test_no_request_gives_a_server_error(project, schema, mode):
    script = Script(type="refund", id="1", variant="v1", outcome="failure")
    run = record(project, script.call("get_order", error="gone").say("Done."))
    real = {"project": project.name, "trace_id": run.trace_id}
    headers = {"Authorization": f"Bearer {create_key(project, Scope.ADMIN)}"}
    statuses, broken = set(), {}

    def send(case):
        # With made-up names in the path, every request would stop at a 404.
        case.path_parameters |= {name: real[name] for name in real if name in case.path_parameters}
        with transaction.atomic():
            status = case.call(headers=headers).status_code
            transaction.set_rollback(True)
        statuses.add(status)
        if status >= 500:
            broken[case.operation.label] = (case.query, case.body)

    quickly = settings(
        max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    for result in schema.get_all_operations():
        quickly(given(result.ok().as_strategy(generation_mode=mode))(send))()

    assert broken == {}
    assert {200, 400} <= statuses
