"""Corrects what a bad clock or a leaked context did to the order and the links of a trace."""

from collections import Counter

from ingest.dialects.errors import http_status
from ingest.dialects.reading import Role
from ingest.steps.tree import Node

_CALLS = (Role.MODEL, Role.TOOL)


def release_late_children(nodes: list[Node]) -> None:
    """A span that began after a call had ended follows that call; it is no part of it."""
    for node in nodes:
        while (parent := node.parent) and parent.role in _CALLS and _began_after(node, parent):
            node.parent = parent.parent


def _began_after(node: Node, parent: Node) -> bool:
    on_another_clock = node.span.has_remote_parent or node.reading.is_transport
    if on_another_clock or not parent.duration_ms or node.started_ns is None:
        return False
    return node.started_ns >= parent.span.end_ns


def put_calls_before_their_spans(nodes: list[Node]) -> list[Node]:
    """Moves a tool span that seems to precede the model call that asked for it."""
    asker: dict[str | None, Node] = {}
    early: dict[str, Node] = {}
    uses: list[str | None] = []
    for node in nodes:
        reading = node.reading
        if node.role is Role.TOOL and reading.call_id:
            uses.append(reading.call_id)
            if reading.call_id not in asker and not node.below:
                early[reading.call_id] = node
        elif node.role is Role.MODEL and reading.reply:
            for call in reading.reply.as_one().calls:
                uses.append(call.id)
                asker[call.id] = node
    if early.keys().isdisjoint(asker):
        return nodes
    times_used = Counter(uses)  # an id that repeats proves nothing
    moved = {
        node: asker[id_] for id_, node in early.items() if id_ in asker and times_used[id_] == 2
    }
    places = {node: place for place, node in enumerate(nodes)}
    return sorted(nodes, key=lambda node: (places[moved.get(node, node)], node in moved))


def inherit_http_statuses(nodes: list[Node]) -> None:
    """A failed tool's status code is usually on the HTTP span under it."""
    for node in nodes:
        error = node.parent.reading.error if node.parent else None
        if error is not None and error.http_status is None:
            error.http_status = http_status(node.attributes)
