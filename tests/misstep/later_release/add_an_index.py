from django.db import migrations


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("traces_app", "0001_initial")]
    operations = [
        migrations.RunSQL(
            "CREATE INDEX CONCURRENTLY later_index ON traces_app_blob (size)",
            "DROP INDEX later_index",
        )
    ]
