"""Changes only the catalogue, so it is quick on tables of any size."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("traces_app", "0020_fewer_indexes")]

    operations = [
        migrations.AlterField(
            "step",
            "run",
            models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="steps",
                to="traces_app.run",
            ),
        ),
        migrations.RunSQL(
            "ALTER INDEX run_words SET (gin_pending_list_limit = 512)",
            "ALTER INDEX run_words RESET (gin_pending_list_limit)",
        ),
    ]
