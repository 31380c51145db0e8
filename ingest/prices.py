"""What a model call cost: the project's price, else the sender's figure, else the offline table."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ingest.dialects.usage import Usage
from traces_app.project_settings import Price

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo

_MILLION = 1_000_000
_HALF_HOUR_NS = 1800 * 10**9  # prices change by date, and a few by the time of day
_LONGEST_MODEL_NAME = 200
_OWN_SERVER = re.compile(
    r"(?:ollama|(?:hosted.)?vllm|lm.?studio|llama.?cpp|llamafile|local(?:ai)?|sglang|tgi|mlx"
    r"|gpt4all|xinference|self.?hosted)(?![a-z])",
    re.IGNORECASE,
)
# Ollama's tags, as in `qwen3:8b`, and the names of files with weights.
_LOCAL_MODEL_NAME = re.compile(r":(?:latest|[\d.x]+b(?:-[\w-]+)?)$|[.-]gguf\b", re.IGNORECASE)


class _Rates(NamedTuple):
    """US dollars for a million tokens, in calls with more input tokens than `above`."""

    above: int
    input: float
    output: float
    cache_read: float
    cache_write: float


def cost_of(
    usage: Usage,
    model: str | None,
    provider: str | None,
    time_ns: int | None,
    overrides: Mapping[str, Price],
) -> float | None:
    """In US dollars; None where the price or a token count is unknown."""
    if usage.input is None or usage.output is None or model is None:
        return usage.cost
    if overrides and (price := _override(model, overrides)):
        cached = price.input if price.cached_input is None else price.cached_input
        return _charge(usage, _Rates(0, price.input, price.output, cached, price.input))
    if usage.cost is not None or len(model) > _LONGEST_MODEL_NAME:
        return usage.cost
    if _is_self_hosted(model, provider):
        return None
    for rates in _tiers(model, provider, None if time_ns is None else time_ns // _HALF_HOUR_NS):
        if usage.input > rates.above:
            return _charge(usage, rates)
    return None


@lru_cache(maxsize=1024)
def _is_self_hosted(model: str, provider: str | None) -> bool:
    """The table has what a model's maker charges, which says nothing about one's own server."""
    server = _OWN_SERVER.match(provider or "") or ("/" in model and _OWN_SERVER.match(model))
    return bool(server or _LOCAL_MODEL_NAME.search(model))


def _override(model: str, overrides: Mapping[str, Price]) -> Price | None:
    """A price for `gpt-4o` also covers `openai/gpt-4o` and `gpt-4o-2024-08-06`."""
    bare = model.rpartition("/")[2]
    undated = bare
    while (shorter := undated.rpartition("-"))[2].isdecimal() and len(shorter[2]) > 1:
        undated = shorter[0]
    return overrides.get(model) or overrides.get(bare) or overrides.get(undated)


def _charge(usage: Usage, rates: _Rates) -> float:
    read, written = usage.cache_read or 0, usage.cache_write or 0
    return (
        ((usage.input or 0) - read - written) * rates.input
        + read * rates.cache_read
        + written * rates.cache_write
        + (usage.output or 0) * rates.output
    ) / _MILLION


@lru_cache(maxsize=4096)
def _tiers(model: str, provider: str | None, half_hour: int | None) -> tuple[_Rates, ...]:
    """The model's rates, highest tier first. The library's own calculation is much slower."""
    known = _look_up(model, provider)
    if known is None:
        return ()
    when = datetime.now(UTC) if half_hour is None else datetime.fromtimestamp(half_hour * 1800, UTC)
    price = known.get_prices(when)
    if price.input_mtok is None and any(vars(price).values()):
        return ()  # charged by something other than tokens
    listed = [
        price.input_mtok,
        price.output_mtok,
        price.input_mtok if price.cache_read_mtok is None else price.cache_read_mtok,
        price.input_mtok if price.cache_write_mtok is None else price.cache_write_mtok,
    ]
    starts = {tier.start for rate in listed for tier in getattr(rate, "tiers", ())}
    return tuple(
        _Rates(start, *(_rate_above(rate, start) for rate in listed))
        for start in sorted({-1, *starts}, reverse=True)
    )


def _rate_above(rate: Any, start: int) -> float:
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(rate, "base", rate) or 0)


def load_price_table() -> "DataSnapshot":
    from genai_prices.data_snapshot import get_snapshot  # 0.3 s to import

    return get_snapshot()


@lru_cache(maxsize=1024)
def _look_up(model: str, provider: str | None) -> "ModelInfo | None":
    prefix, _, bare = model.rpartition("/")
    stated = provider.partition(".")[0] if provider else None  # "openai.chat"
    for name, source in ((model, provider), (model, stated), (bare, prefix or None), (bare, None)):
        try:
            return load_price_table().find_provider_model(name, None, source, None)[1]
        except (LookupError, ValueError):
            continue
    return None
