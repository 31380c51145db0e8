"""Celery. Pending work is stored as rows, and a message only wakes a worker to look for it."""

from typing import Any

from celery.schedules import crontab

from misstep.settings.core import env
from misstep.settings.database import CONNECTION_OPTIONS, DATABASES

DATABASE_IS_BROKER = not env.str("CELERY_BROKER_URL", "")
CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "") or "pgmq://localhost"  # the host is unused
QUEUE_PREFIX = "misstep_"  # another program in the same database may have a queue "celery"


def _quoted(value: object) -> str:
    return "'{}'".format(str(value).replace("\\", "\\\\").replace("'", "\\'"))


def pgmq_address(database: dict[str, Any]) -> str:
    """A connection string for pgmq, which keeps five of its fields and rejoins them unquoted.

    So each field is quoted twice, and options such as sslmode are appended to the password.
    """
    fields = {"host": "HOST", "port": "PORT", "dbname": "NAME", "user": "USER"}
    once = {field: _quoted(database[key]) for field, key in fields.items() if database.get(key)}
    options = (f"{name}={_quoted(value)}" for name, value in database["OPTIONS"].items())
    once["password"] = " ".join([_quoted(database.get("PASSWORD") or ""), *options])
    return " ".join(f"{field}={_quoted(value)}" for field, value in once.items())


def _database_as_broker() -> dict[str, Any]:
    return {
        "conn_string": pgmq_address(DATABASES["default"] | {"OPTIONS": CONNECTION_OPTIONS}),
        "init_extension": False,  # misstep.storage.schema installs it as plain SQL
        "queue_name_prefix": QUEUE_PREFIX,
        "use_notify": True,
        "wait_time_seconds": 0,
        "notify_throttle_interval_ms": 0,  # `wake_soon` already limits the rate
        "pool_size": 1,
        "pool_timeout": 2,
    }


CELERY_BROKER_TRANSPORT_OPTIONS = {
    "visibility_timeout": 300,
    **(_database_as_broker() if DATABASE_IS_BROKER else {"socket_connect_timeout": 2}),
}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_PUBLISH_RETRY = False  # a request must not wait for a broker that is down
CELERY_TASK_ACKS_LATE = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1  # a process on a long task holds back no other task
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
# How many tasks share a database connection. By default Celery opens a new one for each task.
CELERY_DB_REUSE_MAX = 100

# How long a dead worker's claim keeps other workers off its traces and jobs.
ANALYSIS_LEASE_SECONDS = env.int("MISSTEP_ANALYSIS_LEASE_SECONDS", 30)
HEARTBEAT_FILE = env.str("MISSTEP_HEARTBEAT_FILE", "")

# The kinds of background job (see `traces_app.jobs`), each with these options:
#   function       takes the project, and may return a timedelta after which it runs again
#   follows_runs   it is requested whenever runs are written or deleted
#   follows_issues it is requested when fresh runs bring a new issue or a regression
#   delay_seconds  how long requests gather before it runs, unless someone waits for it
#   own_process    it is slow or loads a large library, so it runs in a short-lived process
#   server_only    it waits for another service, so a command neither runs it nor waits for it
JOB_KINDS: dict[str, dict[str, Any]] = {
    "check_risk": {
        "function": "metrics_app.risk.jobs.check_risk",
        "follows_runs": True,
        "delay_seconds": 15,
    },
    "learn_risk": {"function": "metrics_app.risk.jobs.learn_risk", "own_process": True},
    "issues": {
        "function": "issues_app.issues.jobs.group_issues",
        "follows_runs": True,
        "delay_seconds": 5,
    },
    "watch": {
        "function": "issues_app.monitors.jobs.watch",
        "follows_runs": True,
        "follows_issues": True,
        "delay_seconds": 10,
    },
    "replay_monitors": {
        "function": "issues_app.monitors.jobs.replay_monitors",
        "delay_seconds": 60,
        "own_process": True,
    },
    "check_thresholds": {
        "function": "issues_app.monitors.thresholds.check_thresholds",
        "delay_seconds": 45,
    },
    "deliver": {"function": "issues_app.notifying.delivering.deliver", "own_process": True},
    "check_judge": {
        "function": "metrics_app.judge.jobs.check_judge",
        "follows_runs": True,
        "delay_seconds": 15,
    },
    "judge": {
        "function": "metrics_app.judge.jobs.judge_runs",
        "own_process": True,
        "server_only": True,
    },
    "update_rollups": {
        "function": "metrics_app.figures.rollups.jobs.update_rollups",
        "follows_runs": True,
        "delay_seconds": 15,
    },
    "fill_rollups": {
        "function": "metrics_app.figures.rollups.jobs.fill_rollups",
        "own_process": True,
    },
    "check_task_types": {
        "function": "metrics_app.task_types.jobs.check_task_types",
        "follows_runs": True,
        "delay_seconds": 15,
    },
    "find_task_types": {
        "function": "metrics_app.task_types.jobs.find_task_types",
        "own_process": True,
    },
}


def _every(seconds: int, task: str) -> dict[str, Any]:
    """Each message expires when the next is sent, so they do not pile up."""
    return {"task": task, "schedule": seconds, "options": {"expires": seconds}}


def _hourly(minute: int, task: str) -> dict[str, Any]:
    return _every(3600, task) | {"schedule": crontab(minute=minute)}


CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"  # keeps no file, so a crash cannot corrupt one
CELERY_BEAT_SCHEDULE = {
    "analyse pending traces": _every(5, "metrics_app.tasks.analyse_pending"),
    "start due jobs": _every(5, "misstep.operations.tasks.start_due_jobs"),
    "apply verdicts whose runs have come": _every(15, "review_app.tasks.settle_waiting_entries"),
    "merge the blobs of finished traces": _every(60, "ingest.tasks.merge_blobs"),
    "purge expired sessions": _hourly(43, "review_app.tasks.purge_expired_sessions"),
    "delete what is past its age limit": _hourly(17, "ingest.tasks.apply_retention"),
}
