"""Stand-in tools that replay a regression case. Copy this file into your own tests."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

Case = dict[str, Any]


def read_cases(path: Path) -> list[Case]:
    with path.open(encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines if line.strip()]
    if not cases:
        raise ValueError(f"{path} has no cases, so nothing would be tested.")
    return cases


class ToolError(Exception):
    """The tool raised this error in the recorded run."""


class StandInTools:
    """Answers each call as the recorded run's tools did, failures included.

    A fixed agent makes calls that were never recorded, such as a second attempt. Those go to the
    functions in `otherwise`, by tool name.
    """

    def __init__(self, case: Case, otherwise: Mapping[str, Callable[..., str]]) -> None:
        self.unused = list(case["calls"])
        self.otherwise = otherwise
        self.still_failing: set[str] = set()  # the tools whose latest call failed

    def call(self, tool: str, **arguments: Any) -> str:
        recorded = self._take(tool, arguments)
        self.still_failing.discard(tool)
        if recorded is None:
            assert tool in self.otherwise, f"The case has no result for {tool}({arguments})."
            return self.otherwise[tool](**arguments)
        if recorded["failure"]:
            self.still_failing.add(tool)
        if recorded["error"]:
            raise ToolError(recorded["error"])
        return recorded["result"]

    def _take(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any] | None:
        """The first unused call with these arguments. A model may spell them anew each time, so
        loosen this comparison if your tools take free text."""
        for call in self.unused:
            if call["tool"] == tool and (call["arguments"] or {}) == arguments:
                self.unused.remove(call)
                return call
        return None
