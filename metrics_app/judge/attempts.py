"""Gets one usable reply from the judge, with a bounded number of requests."""

import time
from collections import Counter
from dataclasses import dataclass, field, replace

from django.conf import settings

from metrics_app.judge.budget import Budget
from metrics_app.judge.client import Completion, OptionRejectedError, Options, complete
from metrics_app.judge.errors import JudgeError, Kind
from metrics_app.judge.prompts import Prompt, Task, write_prompt
from metrics_app.judge.replies import Reply, read_reply
from metrics_app.judge.run_text import RunText
from metrics_app.judge.tokens import estimated_tokens, fills_a_window, was_cut

# Other kinds of failure are not retried at once. A request that timed out may still be billed.
RETRIES = {
    Kind.UNREACHABLE: 1,
    Kind.RATE_LIMIT: 2,
    Kind.SERVER_ERROR: 2,
    Kind.BAD_REPLY: 1,
    Kind.PROMPT_TOO_LONG: 3,
}
FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 30
_REMINDER = "\nReply with only that JSON object, and keep it short."


class PromptCutError(JudgeError):
    def __init__(self, tokens_read: int, prompt: Prompt) -> None:
        message = (
            f"The server read only {tokens_read:,} of about {prompt.tokens:,} tokens. "
            "Raise its context length, or lower MISSTEP_JUDGE_MAX_PROMPT_TOKENS."
        )
        super().__init__(Kind.PROMPT_TOO_LONG, message)
        self.tokens_read = tokens_read
        self.is_certain = was_cut(prompt.text, tokens_read)


@dataclass
class Judge:
    """It remembers what its server accepted, so use one for a series of runs."""

    options: Options = field(default_factory=Options)
    max_prompt_tokens: int = field(default_factory=lambda: settings.JUDGE_MAX_PROMPT_TOKENS)

    def ask(self, task: Task, run: RunText, budget: Budget) -> tuple[Reply, Prompt]:
        """Returns the reply and the prompt that got it. Raises JudgeError or OverBudgetError."""
        options, max_tokens = self.options, self.max_prompt_tokens
        prompt = write_prompt(task, run, min(max_tokens, budget.largest_prompt))
        failures: Counter[Kind] = Counter()
        while True:
            try:
                reply = _read(_send(prompt, options, budget), prompt, run)
            except OptionRejectedError as error:
                if (simpler := options.after_rejection(str(error))) is None:
                    raise
                options = simpler
            except JudgeError as error:
                failures[error.kind] += 1
                if failures[error.kind] > RETRIES.get(error.kind, 0):
                    raise
                if error.kind is Kind.PROMPT_TOO_LONG:
                    size = _smaller_size(prompt, error)
                    prompt = _shorter_prompt(task, run, size, error)
                    if not isinstance(error, PromptCutError) or error.is_certain:
                        max_tokens = size  # later runs are shortened at once
                elif error.kind is Kind.BAD_REPLY:
                    prompt = replace(prompt, user=prompt.user + _REMINDER)
                else:
                    _wait_after(error, failures[error.kind])
            else:
                self.options, self.max_prompt_tokens = options, max_tokens
                return reply, prompt


def _send(prompt: Prompt, options: Options, budget: Budget) -> Completion:
    budget.reserve(prompt.tokens + settings.JUDGE_MAX_REPLY_TOKENS)
    try:
        completion = complete(prompt, options)
    except JudgeError as error:
        may_be_billed = error.kind in (Kind.TIMEOUT, Kind.BAD_REPLY)
        budget.settle(prompt.tokens if may_be_billed else 0, 0)
        raise
    budget.settle(
        completion.input_tokens or prompt.tokens,
        completion.output_tokens or estimated_tokens(completion.text),
    )
    return completion


def _read(completion: Completion, prompt: Prompt, run: RunText) -> Reply:
    tokens_read = completion.input_tokens
    if tokens_read and (was_cut(prompt.text, tokens_read) or fills_a_window(tokens_read)):
        raise PromptCutError(tokens_read, prompt)
    if completion.refused:
        raise JudgeError(Kind.REFUSAL, "The model refused to judge the run.")
    try:
        return read_reply(completion.text, prompt, run)
    except JudgeError:
        if not completion.unfinished:
            raise
    message = "The reply was cut off at its length limit (MISSTEP_JUDGE_MAX_REPLY_TOKENS)."
    raise JudgeError(Kind.BAD_REPLY, message)


def _smaller_size(prompt: Prompt, error: JudgeError) -> int:
    """With room for the reply, and for a tokenizer that needs more tokens than estimated."""
    if isinstance(error, PromptCutError):
        return int(min(error.tokens_read, prompt.tokens) * 0.75)
    return prompt.tokens // 2


def _shorter_prompt(task: Task, run: RunText, max_tokens: int, error: JudgeError) -> Prompt:
    try:
        return write_prompt(task, run, max_tokens)
    except JudgeError:
        raise error from None  # which tells the operator what to change


def _wait_after(error: JudgeError, failures: int) -> None:
    seconds = FIRST_WAIT_SECONDS * failures**2 if error.retry_after is None else error.retry_after
    if seconds > _LONGEST_WAIT_SECONDS:
        raise error
    time.sleep(seconds)
