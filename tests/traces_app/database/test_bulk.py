import pytest

from tests.cast import Script, record
from traces_app.database.bulk import copy_rows
from traces_app.models import RunDetail


@pytest.mark.parametrize(
    "texts", [None, [], [""], ["NULL", 'a "b", {c}', "back\\slash\\", " tab\t\n東京 "]]
)
def test_a_copied_list_is_read_back_the_same(project, texts):
    detail = record(project, Script().say("Hello.")).detail
    row = {
        "run_id": detail.pk,
        "trace_ids": [],
        "opening": texts,
        "spans_left_out": 0,
        "leads": "[]",
    }
    row |= {
        "claim_reason": "",
        "stop_reason": "",
        "leads": "[]",
        "scores": "[]",
        "risk_inputs": "{}",
    }
    detail.delete()

    copy_rows(RunDetail, [row])

    assert RunDetail.objects.get().opening == texts
