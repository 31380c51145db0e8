import json

from benchmarks import suggestions
from benchmarks.judge.measuring import origin_row, outcome_row
from benchmarks.risk import sets
from tests.ingest.importers import samples
from tests.scripted_judge import Raw, opinion


def test_unsure_and_no_reply_count_as_wrong_outcomes(judge, tmp_path):
    runs = [samples.tau(task, reward=0.0) for task in range(4)]
    (tmp_path / "runs.json").write_text(json.dumps(runs))
    judge.reply(opinion("failure"), opinion("success"), opinion("unsure"), Raw(401))
    row = outcome_row(sets.load(tmp_path, ["*.json"]))
    tokens = sum(len(prompt) // 4 for prompt in judge.prompts[:3])
    assert row == ["4", "100%", "0%", "25%", "1", "1", f"{tokens:,}", "60"]


def test_an_origin_is_right_if_it_is_the_labelled_message(db, judge, tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(samples.who_and_when()))
    (case,) = suggestions.load("Set", [tmp_path / "run.json"], "set")
    labelled = case.run.steps.get(source_index=3).number
    judge.reply(
        opinion("failure", labelled, quote="print(h)"),
        opinion("failure", 1, quote="How tall is it?"),
        opinion("failure", labelled, quote="Not in that step"),
    )
    assert origin_row([case] * 3)[2:5] == ["33%", "1", "0"]
    assert "SECRET" not in judge.prompts[0]
