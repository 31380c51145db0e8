from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchmarks.reporting import with_sections
from benchmarks.throughput import chart, tables
from benchmarks.throughput.agents import Counts
from benchmarks.throughput.measuring import (
    LoadResult,
    Round,
    check_counts,
    measure_load,
    standard_loads,
)
from benchmarks.throughput.ours import running_misstep
from benchmarks.throughput.sender import BenchmarkError, loopback
from benchmarks.throughput.starts import Start
from tests.thorough import only_if_thorough


def a_round(rate, disk, mebibytes):
    taken = LoadResult(stored_rate=rate, analysed_rate=rate / 2, usage_per_span={"disk": disk})
    return Round(
        dict.fromkeys(["light", "chat", "small", "coding"], taken), mebibytes * 2**20, 2**20
    )


ROUNDS = {
    "Misstep": [a_round(6000, 500, 300), a_round(9000, 500, 300), a_round(4000, 500, 300)],
    "MLflow": [a_round(1000, 1000, 500), a_round(1000, 1000, 500), a_round(2000, 1000, 500)],
}


@only_if_thorough
def test_misstep_stores_exactly_what_each_load_holds():
    loads = standard_loads(300)
    with running_misstep() as misstep:
        taken = [measure_load(misstep, load) for load in loads]
        counts = misstep.counts()
        with pytest.raises(BenchmarkError, match="but the store holds"):
            check_counts(misstep, counts + Counts({"tool errors": 1}))

    assert counts["spans"] == 300 + 200 + 50 + 100
    assert counts == sum((load.counts for load in loads), Counts())
    assert all(counts.values())
    assert all(taken[0].usage_per_span[name] > 0 for name in ("disk", "log", "web", "worker"))


@pytest.mark.parametrize(
    "row",
    [
        "| Spans stored a second, `light` | 6,000 | 1,000 | 6.0× | 5.0× or more: met |",
        "| Bytes of disk a span, `light` | 500 | 1,000 | 50% | 45% or less: **missed** |",
        "| MiB of memory at rest | 300 | 500 | 60% | 50% or less: **missed** |",
    ],
)
def test_the_table_has_medians_and_ratios(row):
    assert row in tables.comparison(ROUNDS).splitlines()


def test_starts_and_conversations_are_held_to_their_targets():
    now, earlier = [Start(3, 2**29), Start(9, 2**29), Start(2, 2**29)], [Start(4, 2**28)]

    assert tables.starts({"Now": now, "Earlier": earlier}).splitlines()[2:] == [
        "| Seconds of a later start | 3.0 | 4.0 | No more: met |",
        "| MiB at rest after it | 512 | 256 | No more: **missed** |",
    ]
    assert tables.conversation(9, 2, 21).endswith("| 10.5× | 10× or less: **missed** |")


def test_bars_are_as_long_as_their_figures():
    shapes = ElementTree.fromstring(chart.draw(ROUNDS)).find("{*}g").findall("{*}rect")

    assert [shape.get("width") for shape in shapes] == ["150.0", "25.0"]


def test_the_manual_has_a_place_for_each_table():
    page = (Path(__file__).parents[2] / "docs" / "performance.md").read_text()
    names = ["comparison", "costs", "capacity", "starts", "conversation", "workers"]

    rewritten = with_sections(page, dict.fromkeys(names, "A new table"))

    assert rewritten.count("A new table") == 6
    assert "Against MLflow |" not in rewritten


@pytest.mark.parametrize("url", ["http://example.com/", "http://192.0.2.1/", "https://127.0.0.1/"])
def test_only_a_loopback_address_is_parsed(url):
    with pytest.raises(ValueError, match="loopback"):
        loopback(url)
