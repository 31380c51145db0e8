"""A run's transcript for one user, with the reviews and suggestions that this user may see."""

from typing import Any

from django.urls import reverse

from metrics_app.analysis import examine
from review_app.reader import Reader
from review_app.reviews.panel import RunReviews, shown_suggestions
from review_app.reviews.queue import Mode
from review_app.runs.excerpts import MOST_SPANS_OPENED
from review_app.runs.lines import Section, section_around
from review_app.runs.opinion import visible_opinion
from review_app.runs.overview import Mark, overview_of
from review_app.runs.payloads import render_prose
from traces_app.entries.causes import project_causes
from traces_app.models import Run
from traces_app.text import shorten

_WHOLE_MESSAGE = 4_000


class ShownTranscript:
    def __init__(self, request: Any, run: Run, mode: Mode | None) -> None:
        self.run, self.mode = run, mode
        reader = Reader.of(request, run.project, request.role)
        is_second_opinion = mode == Mode.SECOND and request.role.can_review
        self.reviews = RunReviews(run, reader.name, blind=reader.is_blind or is_second_opinion)
        self.causes = project_causes(run.project)
        self.suggestions = [] if mode == Mode.GRADE else shown_suggestions(run, self.causes)
        self.opinion = visible_opinion(run, mode)
        self.offers_whole_messages = run.span_count <= MOST_SPANS_OPENED
        self.shows_whole_messages = (
            self.offers_whole_messages and request.COOKIES.get("misstep_messages") == "whole"
        )

    @property
    def suggested_steps(self) -> list[int]:
        """The judge's origin comes first, then those of the rules."""
        by_judge = self.opinion.step if self.opinion and self.opinion.can_be_accepted else None
        return list(filter(None, [by_judge, *(each.step for each in self.suggestions)]))

    @property
    def likeliest_origin(self) -> int | None:
        """Where the cursor starts: one's own origin, else the first suggestion, else another's."""
        own = [each.origin for each in self.reviews.shown if each.is_own]
        others = [each.origin for each in self.reviews.shown]
        return next(filter(None, [*own, *self.suggested_steps, *others]), None)

    @property
    def overview(self) -> list[Mark]:
        return overview_of(self.run)

    def context(self, step: int) -> dict[str, Any]:
        """The context of `runs/steps.html`, for the section that holds a step."""
        section = section_around(self.run, step, self.suggestions, self.reviews.shown)
        if self.shows_whole_messages:
            self._fill_in_messages(section)
        return {
            "run": self.run,
            "transcript": self,
            "section": section,
            "run_path": reverse("run", args=[self.run.project.name, self.run.trace_id]),
        }

    def _fill_in_messages(self, section: Section) -> None:
        steps = {step.number: step for step in examine(self.run).transcript.steps}
        for line in (line for block in section.blocks for line in block.lines):
            step = steps.get(line.step.number)
            if step and step.text and not line.is_call:
                line.whole_message = render_prose(shorten(step.text, _WHOLE_MESSAGE)).html
            if step and step.reasoning:
                line.reasoning = render_prose(shorten(step.reasoning, _WHOLE_MESSAGE)).html
