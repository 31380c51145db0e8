"""The OpenAPI schema is valid, and no request that it suggests, right or wrong, breaks the API."""

import pytest
import schemathesis
from django.core.management import call_command
from django.db import transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.cast import Script, record
from tests.people import key_holder

EXAMPLES = 6  # for each operation, of valid and of invalid requests


def test_the_schema_is_valid_and_describes_every_view(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")
    assert "/api/v1/projects/{project}/runs:" in (tmp_path / "schema.yml").read_text()
