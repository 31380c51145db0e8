"""Changes the indexes of large tables without blocking senders. Each step can be repeated."""

from django.contrib.postgres.operations import AddIndexConcurrently, RemoveIndexConcurrently
from django.db import migrations, models


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("traces_app", "0019_run_changes")]

    operations = [
        RemoveIndexConcurrently("run", "run_success"),
        RemoveIndexConcurrently("run", "run_variant"),
        RemoveIndexConcurrently("step", "step_outline"),
        AddIndexConcurrently(
            "step",
            models.Index(fields=["tool", "agent", "kind", "status", "choice", "run"], name="step_outline"),
        ),
        # Statistics from a few long runs would have each run's look-up read the whole table.
        migrations.RunSQL(
            [
                "ALTER TABLE traces_app_step ALTER COLUMN run_id SET (n_distinct = -0.05)",
                "ANALYZE traces_app_step",
            ],
            migrations.RunSQL.noop,
        ),
    ]
