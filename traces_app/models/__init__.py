"""Everything that is stored. Spans and entries are the truth; runs are derived from them."""

from traces_app.models.access import *  # noqa: F403
from traces_app.models.changes import *  # noqa: F403
from traces_app.models.issues import *  # noqa: F403
from traces_app.models.jobs import *  # noqa: F403
from traces_app.models.opinions import *  # noqa: F403
from traces_app.models.projects import *  # noqa: F403
from traces_app.models.reviews import *  # noqa: F403
from traces_app.models.risk import *  # noqa: F403
from traces_app.models.runs import *  # noqa: F403
from traces_app.models.spans import *  # noqa: F403
from traces_app.models.steps import *  # noqa: F403
from traces_app.models.task_types import *  # noqa: F403
from traces_app.models.traces import *  # noqa: F403
