"""Where a failed run probably went wrong. No model and no key: evidence, and past reviews."""

from metrics_app.suggestions.origins import suggest_for_runs, suggest_origins
from metrics_app.suggestions.ranking import Suggestion

__all__ = ["Suggestion", "suggest_for_runs", "suggest_origins"]
