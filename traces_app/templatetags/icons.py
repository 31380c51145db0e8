"""Line icons on a 16-unit grid, each one SVG path."""

from django.utils.html import format_html
from django.utils.safestring import SafeString

_RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z"

PATHS = {
    "overview": "M2.5 2.5h4v6h-4zM9.5 2.5h4v3h-4zM9.5 8.5h4v5h-4zM2.5 11.5h4v2h-4z",
    "issues": f"{_RING}M8 4.8v3.7M8 11h.01",
    "runs": "M5.5 4h8M5.5 8h8M5.5 12h8M2.5 4h.01M2.5 8h.01M2.5 12h.01",
    "queue": "M2 9l1.8-6h8.4L14 9v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
    "causes": "M2.5 2v12M5 4h9M5 8h6M5 12h3",
    "tools": "M10.5 2a3.5 3.5 0 0 0-3.3 4.7L2.4 11.5a1.5 1.5 0 0 0 2.1 2.1l4.8-4.8A3.5 3.5 0 0 0 "
    "14 5.2l-2.2 1.6-2.1-2.1L11.3 2z",
    "compare": "M2.5 5h10M10 2.5 12.5 5 10 7.5M13.5 11h-10M6 8.5 3.5 11 6 13.5",
    "setup": "M6 2v3M10 2v3M4 5h8v2.5a4 4 0 0 1-8 0zM8 11.5V14",
    "settings": "M2 5h6M12 5h2M2 11h2M8 11h6M10 3a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM6 9a2 2 0 1 0 0 4 "
    "2 2 0 0 0 0-4z",
    "alert": "M8 2.2 14.3 13.3H1.7zM8 6.5v3M8 11.4h.01",
    "arrow-down": "M8 3v10M4 9l4 4 4-4",
    "arrow-right": "M3 8h10M9 4l4 4-4 4",
    "arrow-up": "M8 13V3M4 7l4-4 4 4",
    "agent": "M3 5.5h10V13H3zM8 5.5v-3M6 9v.5M10 9v.5",
    "chart": "M2 2.5v11h12M4.5 10l3-3.5 2 2 4-4.5",
    "check": "M3 8.5 6.5 12 13 4.5",
    "chevron-down": "M4 6l4 4 4-4",
    "chevron-left": "M10 4 6 8l4 4",
    "chevron-right": "M6 4l4 4-4 4",
    "clock": f"{_RING}M8 4.8V8l2.2 1.4",
    "code": "M5.5 4.5 2 8l3.5 3.5M10.5 4.5 14 8l-3.5 3.5",
    "copy": "M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3",
    "download": "M8 2v8M5 7l3 3 3-3M2.5 11v2.5h11V11",
    "edit": "M2.5 13.5l.7-3.2 7.8-7.8L13.5 5l-7.8 7.8zM9.5 4 12 6.5",
    "failure": f"{_RING}M6 6l4 4M10 6l-4 4",
    "filter": "M2 4h12M4.5 8h7M6.8 12h2.4",
    "final": "M3.5 14V2.5h9L10.5 5.5l2 3h-9",
    "flask": "M6 2h4M6.5 2v4.2L2.8 13.5h10.4L9.5 6.2V2M4.6 10h6.8",
    "folder": "M2 3.5h4l1.5 2H14V13H2z",
    "handoff": "M3 2.5V7a3 3 0 0 0 3 3h7M10 7l3 3-3 3",
    "info": f"{_RING}M8 7.5V11M8 5.2h.01",
    "key": "M5 8a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM7.2 8.8 13.5 2.5M11 5l2 2",
    "keyboard": "M1.5 4h13v8h-13zM4.5 6.8h.01M8 6.8h.01M11.5 6.8h.01M5.5 9.5h5",
    "loop": "M2.5 7.5V7a3 3 0 0 1 3-3H13M11 2l2 2-2 2M13.5 8.5V9a3 3 0 0 1-3 3H3M5 10l-2 2 2 2",
    "message": "M2.5 3h11v8H7l-3 2.5V11H2.5z",
    "origin": f"{_RING}M8 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
    "plus": "M8 3v10M3 8h10",
    "search": "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.3 10.3 14 14",
    "sign-out": "M6 2.5H2.5v11H6M6.5 8H14M11 5l3 3-3 3",
    "success": f"{_RING}M5.4 8.2 7.2 10l3.4-3.8",
    "suggestion": "M8 2l1.5 4.5L14 8 9.5 9.5 8 14 6.5 9.5 2 8l4.5-1.5z",
    "switch": "M5 6l3-3 3 3M5 10l3 3 3-3",
    "terminal": "M3 4.5 6.5 8 3 11.5M8.5 12H13",
    "theme": f"{_RING}M8 1.75v12.5M8 5l4.5-1M8 8.5 14 7M8 12l5.5-1.5",
    "trash": "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
    "undo": "M5.5 3 2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H7",
    "unknown": f"{_RING}M5.5 8h5",
    "upload": "M8 10V2M5 5l3-3 3 3M2.5 11v2.5h11V11",
    "user": "M8 2.2a2.8 2.8 0 1 0 0 5.6 2.8 2.8 0 0 0 0-5.6zM2.8 14a5.3 4.2 0 0 1 10.4 0",
    "x": "M4 4l8 8M12 4l-8 8",
}
# So that a step's kind or status can name its own icon.
PATHS |= {"tool": PATHS["tools"], "ok": PATHS["success"], "error": PATHS["failure"]}
PATHS["agents"] = PATHS["agent"]
PATHS |= {"empty": PATHS["unknown"]}


def icon(name: str) -> SafeString:
    """Hidden from screen readers: put words or an aria-label beside it."""
    return format_html(
        '<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="{}"/></svg>',
        PATHS[name],
    )
