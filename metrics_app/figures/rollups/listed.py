"""Every rollup that is stored."""

from typing import Any

from metrics_app.figures import actions, causes, handoffs, recovery, tools
from metrics_app.figures.alike_trials import TASKS
from metrics_app.figures.efficiency import LENGTHS, TASK_EFFICIENCY
from metrics_app.figures.extents import EXTENTS
from metrics_app.figures.failures import FAILURES
from metrics_app.figures.latency import LATENCY
from metrics_app.figures.rollups.of_tasks import TaskRollup
from metrics_app.figures.rollups.rollup import Rollup
from metrics_app.figures.rollups.task_totals import TaskTotals
from metrics_app.figures.sums import RUNS, TASK_RUNS
from metrics_app.figures.tallies import TALLIES
from metrics_app.pilot.census import CENSUS
from metrics_app.pilot.lone_runs import LONE_LENGTHS, LONE_MOMENTS
from metrics_app.pilot.new_errors import CRASHES
from metrics_app.pilot.pairing import PAIRS
from metrics_app.pilot.scores import SCORES
from metrics_app.pilot.task_moments import TASK_MOMENTS

ROLLUPS: list[Rollup[Any]] = [
    *(RUNS, EXTENTS, LENGTHS),
    *(tools.CALLS, tools.TOOL_USERS, FAILURES, LATENCY),
    *(recovery.EPISODES, recovery.OUTCOMES),
    *(actions.OFFERS, actions.MISSED, actions.CONFUSIONS),
    *(handoffs.AGENTS, handoffs.PAIRS),
    *(causes.REVIEW_STATES, causes.ORIGIN_PLACES, causes.ORIGIN_STEPS),
    *(CENSUS, LONE_MOMENTS, LONE_LENGTHS, CRASHES, SCORES),
]
TASK_ROLLUPS: list[TaskRollup[Any]] = [TASK_RUNS, TASK_EFFICIENCY]
TASK_TOTALS: list[TaskTotals[Any]] = [TASKS, TALLIES]
PAIR_ROLLUPS = [PAIRS, TASK_MOMENTS]
