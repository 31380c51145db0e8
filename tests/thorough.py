"""`make test-thorough` adds cases that repeat others in more ways, and take too long for CI."""

import os

import pytest

IS_THOROUGH = bool(os.environ.get("THOROUGH"))
only_if_thorough = pytest.mark.skipif(not IS_THOROUGH, reason="`make test-thorough` runs it")
