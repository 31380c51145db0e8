"""All that the risk may know of a run. Grading the run changes none of it."""

import zlib
from itertools import islice, pairwise

import msgspec

from ingest.transcript import Ending, Transcript
from metrics_app.verdicts.shapes import UngradedView
from metrics_app.verdicts.suspicion import is_worrying, not_muted
from traces_app.project_settings import ProjectSettings
from traces_app.text import preview
from traces_app.vocabulary import FindingKind, StepKind

MAX_TOOLS = 30
MAX_TOOL_PAIRS = 60
TEXT_LENGTH = 200


class Opined(msgspec.Struct, frozen=True):
    """What a judge said of a run's outcome."""

    model: str
    outcome: str


class RiskInputs(msgspec.Struct, frozen=True, omit_defaults=True):
    """Stored with the run, so that a new model can score it without opening its spans."""

    steps: int = 0  # the agent's own
    findings: list[FindingKind] = []  # those that worry, and are not muted
    broken_checks: list[str] = []  # these are not among the findings
    ending: Ending = Ending.FINISHED
    has_complaint: bool = False
    opinion: Opined | None = None  # only if the judge has read the whole run

    # Only a learned model reads these.
    tools: list[str] = []
    failed_tools: list[int] = []  # here and below, a tool is its position in `tools`
    tool_pairs: list[tuple[int, int]] = []  # one call and the next
    request: str = ""  # its start
    request_key: int = 0  # equal for equal requests; 0 for none
    closing: str = ""  # the start of what the agent said last


def risk_inputs(
    transcript: Transcript,
    view: UngradedView,
    settings: ProjectSettings,
    opinion: Opined | None = None,
) -> RiskInputs:
    worrying = list(filter(is_worrying, not_muted(view.findings, settings)))
    tools = list(islice(dict.fromkeys(tool for tool, _ in view.calls), MAX_TOOLS))
    position = {tool: index for index, tool in enumerate(tools)}
    calls = [(position[tool], failed) for tool, failed in view.calls if tool in position]
    pairs = dict.fromkeys(pairwise(tool for tool, _ in calls))
    request = transcript.request or ""
    return RiskInputs(
        steps=sum(step.kind is not StepKind.USER for step in transcript.steps),
        findings=sorted({finding.kind for finding in worrying if not finding.check_name}),
        broken_checks=sorted({finding.check_name for finding in worrying if finding.check_name}),
        ending=transcript.ending,
        has_complaint=view.has_complaint,
        opinion=opinion,
        tools=[preview(tool, 60) for tool in tools],
        failed_tools=sorted({tool for tool, failed in calls if failed}),
        tool_pairs=list(islice(pairs, MAX_TOOL_PAIRS)),
        request=preview(request, TEXT_LENGTH),
        request_key=zlib.crc32(request.strip().lower().encode(errors="replace")),
        closing=preview(_last_words(transcript), TEXT_LENGTH),
    )


def _last_words(transcript: Transcript) -> str:
    if transcript.ending is Ending.RUNNING:
        return ""
    own_steps = (step for step in reversed(transcript.steps) if step.kind is not StepKind.USER)
    said = (step.text or step.reasoning for step in own_steps)
    return transcript.final_answer or next(filter(None, said), "")
