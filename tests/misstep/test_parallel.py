"""Long work is shared among processes, in order and only a little ahead of its reader."""

from itertools import count, islice

from misstep.command_line import parallel


def test_results_come_in_order_from_an_endless_supply(monkeypatch):
    monkeypatch.setattr(parallel, "MAX_PROCESSES", 1)
    assert list(islice(parallel.parallel_map(hex, count()), 12)) == [*map(hex, range(12))]
