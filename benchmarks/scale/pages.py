"""Times pages over HTTP, signed in. Panels that load later are timed separately."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median

import httpx

from benchmarks.throughput.ours import PROJECT, RunningMisstep
from benchmarks.throughput.sender import BenchmarkError

# A value for every filter. Where speed depends on the value, a common one and a rare one.
FILTER_EXAMPLES = {
    "task_type": ["refund"],
    "task_id": ["refund-7"],
    "variant": ["candidate"],
    "environment": ["staging"],
    "model": ["gpt-4o"],
    "complexity": ["8-15 steps", "64+ steps"],
    "outcome": ["failure"],
    "outcome_basis": ["attribute"],
    "stop": ["correct", "late"],
    "cause": ["wrong_tool"],
    "since": ["24h"],
    "until": ["3d"],
    "has_loop": ["true"],
    "reviewed": ["true", "false"],
    "needs_review": ["true"],
    "sampled": ["true"],
    "graded": ["true"],
    "has_reference": ["true"],
    "has_tool_failure": ["true"],
    "escalated": ["true"],
    "claimed_over_failure": ["true"],
    "multi_agent": ["true"],
    "tool": ["find_order"],
    "agent": ["refund_agent"],
    "finding": ["loop", "unusual_empty"],
    "attribute": ["service.name=otlp-load"],
    "step": [
        "tool:find_order,kind:tool",
        "tool:find_order,failure:timeout",
        "agent:refund_agent,choice:(any)",
        "kind:tool",
        "status:empty",
        "recovered:(any)",
    ],
    "has_times": ["false"],
    "check": ["Look first"],
    "opinion": ["failure", "(none)"],
    "opinion_model": ["gpt-4o"],
    "tests_judge": ["true"],
    "grade_contradicts": ["judge", "rules"],
    "answered": ["Look first"],
    "issue": ["1"],
    "risk": ["0.5.."],
    "signal": ["suspect", "loop"],
    "no_signal": ["loop"],
    "overruled": ["loop"],
    "has_grade": ["false"],
    "missed": ["issue_refund"],
    "score": ["critic:0.2..0.8"],
    "counted_in": ["success", "step_efficiency"],
    "fell_short": ["tool_success"],
    "unknown_in": ["tool_success"],
    "waste": ["loops"],
    "minimum": ["task", "task_type"],
    "agent_steps": ["10+"],
    "usual_steps": ["5-9"],
    "tools_offered": ["0-4"],
    "origin_percent": ["0-19"],
    "trials": ["2+"],
    "flaky": ["true", "false"],
    "origin": ["tool:find_order"],
    "went_wrong": ["true"],
    "copied_from": ["1" * 32],
    "in_bulk": ["false"],
    "suggestion": ["first"],
    "compared_on": ["step"],
    "disagreed_on": ["cause"],
    "signature": ["loop,find_order"],
}
SEARCHES = ["timeouterror", "the", "order file", "nosuchword", "b"]
SORTS = ["time", "task", "outcome", "-steps", "-duration", "-cost"]
# Filters by what they read. Any other reads only the run's own columns.
_FILTER_BAR = "the filter bar's labels and period"
_FILTERED_BY = {
    _FILTER_BAR: (
        *("task_type=", "variant=", "environment=", "model=", "complexity=", "since=", "until="),
    ),
    "other runs": (
        *("usual_steps", "minimum", "counted_in=step"),
        *("trials", "flaky", "finding=unusual"),
    ),
    "reviews": ("origin=", "in_bulk", "suggestion", "compared_on", "disagreed_on"),
    "findings or attributes": ("missed", "signature", "attribute"),
    "steps": ("step=",),
}
_OWN_COLUMNS = "their own columns"
_LABEL_FILTERS = ("variant=candidate", "environment=production&model=gpt-4o")
_PERIODS = ("since=24h", "since=3d")
_OTHER_FILTERS = ("outcome=failure", "cause=wrong_tool")
_SIDES = "baseline=baseline&candidate=candidate"
_PANELS = (
    *("issues", "fix-first", "likely-failures", "tools", "after-calls", "suggestions", "origins"),
)
FAST_MS = 200  # the target of the pages that should hardly grow with the project
_REPEATS = 3
_SLOWEST_RUN = """
    SELECT trace_id FROM traces_app_run
    ORDER BY reviewed DESC, empty_tools <> '{}' DESC, step_count DESC LIMIT 1
"""


@dataclass(frozen=True)
class Page:
    """One row of the results, which gives the slowest of its addresses."""

    name: str
    addresses: list[str]
    target_ms: int | None = None
    zone: str = "UTC"

    @property
    def most_growth(self) -> int | None:
        """The target for how many times as long it takes with ten times the spans."""
        return 2 if self.target_ms == FAST_MS else 4 if self.name == "Search" else None


@dataclass(frozen=True)
class Timing:
    address: str
    ms: float


def pages_of(misstep: RunningMisstep) -> list[Page]:
    ((run,),) = misstep.database.execute(_SLOWEST_RUN)
    runs = misstep.counts()["runs"]
    places = [f"page={page}" for page in (1, max(1, runs // 100), "9999999")]
    refunds = "task_type=refund"
    return [
        *_pages_of_figures(),
        Page(
            "Runs, any order and page",
            [f"runs?sort={s}&{p}" for s in SORTS for p in places],
            FAST_MS,
        ),
        *(
            Page(f"Runs, filtered by {read}", each, FAST_MS if read == _FILTER_BAR else 500)
            for read, each in _filtered_lists().items()
        ),
        Page("Search", [f"runs?q={words}" for words in SEARCHES], 500),
        Page("A run", [f"runs/{run}", f"runs/{run}?sort=-steps", f"runs/{run}/steps/2"], FAST_MS),
        Page("Issues", ["issues", "issues?state=all&order=runs", f"issues?{refunds}"], FAST_MS),
        Page("Review queue", ["review"]),
        Page("Pairs", [f"compare/pairs?{_SIDES}&cell=disrupted"]),
        Page("Notes and agreement", ["causes/notes", "causes/agreement"]),
        Page("An issue", ["issues/1", f"causes/similar/{run}"]),
        Page("Set-up", ["setup"]),
    ]


def _pages_of_figures() -> Iterator[Page]:
    """Each with no filter and with labels, and then all of them by period and in other zones."""
    refunds, api = "task_type=refund", f"../../api/v1/projects/{PROJECT}"
    pages = {
        "Overview": ["?", "?by=variant", "?by=model", "?by=complexity"],
        "Task type": [f"task-type?{refunds}"],
        "Tools": ["tools?"],
        "Agents": ["agents?"],
        "Causes": ["causes?"],
        "Metrics API": [f"{api}/metrics?", f"{api}/metrics?by=variant"],
    }

    def filtered(addresses: Iterable[str], *filters: str) -> list[str]:
        return [f"{address}&{each}" for address in addresses for each in filters]

    for name, addresses in pages.items():
        yield Page(name, filtered(addresses, "", *_LABEL_FILTERS), FAST_MS)
    first = [addresses[0] for addresses in pages.values()]
    yield Page("Those six, for the last day or three", filtered(first, *_PERIODS), FAST_MS)
    yield Page("Those six, seen from New York", first, FAST_MS, "America/New_York")
    yield Page("Those six, seen from India", first, FAST_MS, "Asia/Kolkata")
    yield Page("Those six, by outcome or cause", filtered(first, *_OTHER_FILTERS), 500)
    panels = [f"panels/{name}" for name in _PANELS]
    panels += [f"panels/{name}?{refunds}" for name in ("actions", "compounding", "consistency")]
    yield Page(
        "Their panels", [*panels, "runs/matching-steps?step=tool:find_order,kind:tool"], FAST_MS
    )
    compare = [f"compare{part}?{_SIDES}" for part in ("", "/critic")]
    yield Page("Compare and its panel", filtered(compare, "", _LABEL_FILTERS[-1]), FAST_MS)
    yield Page("Compare, for the last day or three", filtered(compare, *_PERIODS), FAST_MS)


def _filtered_lists() -> dict[str, list[str]]:
    """The first and the last page under each filter, by what the filter reads."""
    lists: dict[str, list[str]] = {read: [] for read in (_OWN_COLUMNS, *_FILTERED_BY)}
    for name, values in FILTER_EXAMPLES.items():
        for query in (str(httpx.QueryParams({name: value})) for value in values):
            reads = (read for read, starts in _FILTERED_BY.items() if query.startswith(starts))
            lists[next(reads, _OWN_COLUMNS)] += [f"runs?{query}", f"runs?{query}&page=9999999"]
    return lists


def signed_in(url: str, sign_in_url: str) -> httpx.Client:
    browser = httpx.Client(
        base_url=f"{url}/p/{PROJECT}/", follow_redirects=True, timeout=120, trust_env=False
    )
    browser.get(sign_in_url).raise_for_status()
    return browser


def timings(browser: httpx.Client, page: Page) -> Iterator[Timing]:
    """The median of a few requests for each address."""
    browser.cookies["misstep_zone"] = page.zone
    for address in page.addresses:
        yield Timing(address, median(_ms(browser, address) for _ in range(_REPEATS)))


def _ms(browser: httpx.Client, address: str) -> float:
    began = time.perf_counter()
    answer = browser.get(address)
    taken = 1000 * (time.perf_counter() - began)
    if answer.status_code != httpx.codes.OK or f"/{PROJECT}/" not in answer.url.path:
        raise BenchmarkError(f"{address} answered {answer.status_code} at {answer.url.path}.")
    return taken
