"""Django's settings, gathered from one module for each topic. docs/settings.md lists them."""

from misstep.settings.core import *  # noqa: F403
from misstep.settings.database import *  # noqa: F403
from misstep.settings.jobs import *  # noqa: F403
from misstep.settings.judge import *  # noqa: F403
from misstep.settings.limits import *  # noqa: F403
from misstep.settings.monitoring import *  # noqa: F403
from misstep.settings.pages import *  # noqa: F403
from misstep.settings.security import *  # noqa: F403
from misstep.settings.sign_on import *  # noqa: F403
