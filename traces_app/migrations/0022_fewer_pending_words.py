from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("traces_app", "0021_cheaper_writes")]

    operations = [
        migrations.RunSQL(
            "ALTER INDEX run_words SET (gin_pending_list_limit = 512)", migrations.RunSQL.noop
        )
    ]
