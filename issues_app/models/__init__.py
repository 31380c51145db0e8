"""Monitors, their alerts, and the channels that hear of them. Issues are in `traces_app.models`."""

from issues_app.models.alerts import *  # noqa: F403
from issues_app.models.channels import *  # noqa: F403
from issues_app.models.monitors import *  # noqa: F403
