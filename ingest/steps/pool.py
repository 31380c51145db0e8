"""Pairs tool spans and results with the calls that asked for them, each call once."""

from collections import deque
from collections.abc import Hashable
from typing import Any

from ingest.dialects.values import to_json
from ingest.transcript import Step

Calls = list[tuple[str | None, Step]]  # each with its id


class CallPool:
    """Ids may be missing, repeated or rewritten, so a call is found under several keys."""

    __slots__ = ("_queues", "_taken")

    def __init__(self, calls: Calls) -> None:
        self._queues: dict[Hashable, deque[Step]] = {}
        self._taken: set[int] = set()
        for call_id, step in calls:
            keys: list[Hashable] = [step.tool]
            if call_id is not None:
                keys.append(("id", call_id))
            if len(calls) > 1:
                keys += [(), ("id", call_id, step.tool), _with_arguments(step.tool, step.arguments)]
            else:
                keys.append(())
            for key in keys:
                self._queues.setdefault(key, deque()).append(step)

    def by_id(self, call_id: str, tool: str | None) -> Step | None:
        return self._take(("id", call_id, tool)) or self._take(("id", call_id))

    def by_name(self, tool: str | None, arguments: Any = None) -> Step | None:
        if arguments is not None and len(self._queues.get(tool, ())) > 1:
            return self._take(_with_arguments(tool, arguments)) or self._take(tool)
        return self._take(tool)

    def by_order(self) -> Step | None:
        return self._take(())

    def is_open(self, step: Step) -> bool:
        return id(step) not in self._taken

    def _take(self, key: Hashable) -> Step | None:
        queue = self._queues.get(key)
        while queue:
            step = queue.popleft()
            if id(step) not in self._taken:
                self._taken.add(id(step))
                return step
        return None


def _with_arguments(tool: str | None, arguments: Any) -> Hashable:
    return "arguments", tool, to_json(arguments, sort_keys=True)
