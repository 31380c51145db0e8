"""What imports and exports take and give over HTTP."""

from typing import Any

from rest_framework import serializers

from ingest.importers.formats import FORMATS
from ingest.importers.shapes import is_text_encoding
from projects_app.transfer.exporting import EXPORTS
from traces_app.text import LABEL_LENGTH


def _label(help_text: str) -> serializers.CharField:
    return serializers.CharField(
        default=None, allow_blank=True, max_length=LABEL_LENGTH, help_text=help_text
    )


class ImportQuerySerializer(serializers.Serializer[Any]):
    name = serializers.CharField(
        default="", allow_blank=True, max_length=500, help_text="The file's name, for a raw body."
    )
    format = serializers.ChoiceField(
        list(FORMATS),
        default=None,
        allow_blank=True,
        help_text="By default, detected from the content.",
        error_messages={"invalid_choice": f"The known formats are {', '.join(FORMATS)}."},
    )
    task_type = _label("The task type of every run. It overrides the file.")
    variant = _label("The variant of every run. It overrides the file.")
    encoding = _label("The text encoding, such as `cp1251`. By default, detected.")
    labels = serializers.BooleanField(
        default=True, help_text="Whether a data set's labels come in as reviews."
    )
    wait = serializers.BooleanField(
        default=True, help_text="Whether to answer only once the runs are analysed."
    )

    confirm_generic = serializers.BooleanField(
        default=False,
        help_text="Whether a table with only generic headings, such as `id,status`, waits for "
        "`POST imports/{id}/confirm`, as it does in the browser.",
    )

    def to_internal_value(self, data: Any) -> Any:
        """A field that was left empty is the same as one that was not sent."""
        return super().to_internal_value({name: value for name, value in data.items() if value})

    def validate_encoding(self, name: str | None) -> str | None:
        if name and not is_text_encoding(name):
            raise serializers.ValidationError("No such encoding. Use a name like utf-8 or cp1251.")
        return name


class UploadSerializer(serializers.Serializer[Any]):
    files = serializers.ListField(child=serializers.FileField())


class RemarkSerializer(serializers.Serializer[Any]):
    file = serializers.CharField()
    line = serializers.IntegerField(allow_null=True)
    record = serializers.IntegerField(allow_null=True, help_text="Its place in a list, from 1.")
    message = serializers.CharField()


class TableSerializer(serializers.Serializer[Any]):
    file = serializers.CharField(help_text="The first file with these headings.")
    columns = serializers.DictField(
        child=serializers.CharField(), help_text="What each heading was read as."
    )
    ignored = serializers.ListField(child=serializers.CharField())
    is_export = serializers.BooleanField(help_text="It is a CSV export of Misstep's.")


class ImportReportSerializer(serializers.Serializer[Any]):
    detail = serializers.CharField(help_text="The outcome in words.")
    files = serializers.DictField(child=serializers.IntegerField(), help_text="By format.")
    skipped_files = serializers.IntegerField()
    skipped_names = serializers.ListField(child=serializers.CharField())
    traces = serializers.IntegerField()
    runs = serializers.IntegerField(allow_null=True, help_text="Null with `wait=false`.")
    new_spans = serializers.IntegerField()
    known_spans = serializers.IntegerField(help_text="Those that were stored before.")
    log_records = serializers.IntegerField()
    verdicts = serializers.IntegerField()
    verdicts_before_spans = serializers.IntegerField()
    scores = serializers.IntegerField()
    reviews = serializers.IntegerField()
    waiting_count = serializers.IntegerField(help_text="Verdicts and labels that name no run yet.")
    waiting = RemarkSerializer(many=True)
    problem_count = serializers.IntegerField()
    problems = RemarkSerializer(many=True)
    warning_count = serializers.IntegerField()
    warnings = RemarkSerializer(many=True, help_text="Imported, but perhaps not as meant.")
    over_limit = serializers.BooleanField()
    other_settings = serializers.BooleanField(help_text="An export's settings were not taken.")
    settings_need_admin = serializers.BooleanField(help_text="The reason was the sender's role.")
    new_log_records = serializers.IntegerField()
    cut_files = serializers.ListField(
        child=serializers.CharField(), help_text="They end too early."
    )
    labels_kept = serializers.BooleanField(help_text="Known runs kept their task type or variant.")
    tables = TableSerializer(many=True)
    outcomes_changed = serializers.IntegerField()
    task_types_changed = serializers.IntegerField()
    reviewer_outcomes_kept = serializers.IntegerField(help_text="A reviewer's outcome counts more.")
    missing_export_runs = serializers.IntegerField(help_text="Rows of a CSV export with no run.")
    unconfirmed = serializers.IntegerField(help_text="Rows that wait to be confirmed.")
    import_ids = serializers.ListField(
        child=serializers.IntegerField(),
        help_text="The id to undo it by. Empty if nothing changed.",
    )


class ImportSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    undone_at = serializers.DateTimeField(allow_null=True)
    imported_by = serializers.CharField(help_text="Empty for the command.")
    files = serializers.CharField()
    summary = serializers.CharField()
    tables = TableSerializer(many=True)
    added_runs = serializers.BooleanField(help_text="If so, only an admin can undo it.")
    is_unconfirmed = serializers.BooleanField()


class ImportChangeSerializer(serializers.Serializer[Any]):
    trace_id = serializers.CharField()
    field = serializers.CharField()
    before = serializers.CharField(allow_null=True)
    after = serializers.CharField()


class PreviewSerializer(serializers.Serializer[Any]):
    rows = serializers.IntegerField()
    rows_checked = serializers.IntegerField(
        help_text="The other fields are about these first rows."
    )
    rows_without_run = serializers.IntegerField()
    changes = ImportChangeSerializer(many=True)
    problems = serializers.ListField(child=serializers.CharField())


class WaitingSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    place = serializers.CharField(help_text="Its file and line.")
    run = serializers.CharField(help_text="The id that it names.")
    says = serializers.CharField()
    expires_at = serializers.DateTimeField()


class DetailSerializer(serializers.Serializer[Any]):
    detail = serializers.CharField(help_text="What was done, in words.")


class ExportQuerySerializer(serializers.Serializer[Any]):
    format = serializers.ChoiceField(
        list(EXPORTS),
        default="jsonl",
        error_messages={"invalid_choice": f"The formats are {', '.join(EXPORTS)}."},
    )
