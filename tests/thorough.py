"""`make test-thorough` adds long simulations, and cases that repeat others in more ways."""

import os

import pytest

IS_THOROUGH = bool(os.environ.get("THOROUGH"))
only_if_thorough = pytest.mark.skipif(not IS_THOROUGH, reason="`make test-thorough` runs it")
