"""Sends one request to the judge's server. This is the only module that opens a connection."""

import logging
import os
import time
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import msgspec
from django.conf import settings

from metrics_app.judge.errors import JudgeError, JudgeOffError, Kind
from metrics_app.judge.prompts import Prompt
from metrics_app.judge.settings import NOT_CONFIGURED, is_configured
from traces_app.text import preview

if TYPE_CHECKING:
    import openai

_MAX_BODY_BYTES = 2**20
_MAX_TOKEN_COUNT = 10**8
_REPLY_FORMATS = ("json_schema", "json_object", None)  # each is tried if the one before is rejected
_TOO_LONG = ("context length", "context_length", "context size", "context window", "too long")


class _Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Body(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


@dataclass(frozen=True)
class Completion:
    text: str
    refused: bool
    unfinished: bool  # it reached the limit on a reply's tokens
    input_tokens: int | None  # None if the server gave no believable count
    output_tokens: int | None


@dataclass(frozen=True)
class Options:
    """The parts of a request that not every server accepts."""

    reply_format: str | None = _REPLY_FORMATS[0]
    length_parameter: str = "max_tokens"
    sets_temperature: bool = True

    def after_rejection(self, message: str) -> "Options | None":
        """What to try next, if anything is left."""
        if "max_completion_tokens" in message and self.length_parameter == "max_tokens":
            return replace(self, length_parameter="max_completion_tokens")
        if "temperature" in message and self.sets_temperature:
            return replace(self, sets_temperature=False)
        if self.reply_format:
            simpler = _REPLY_FORMATS[_REPLY_FORMATS.index(self.reply_format) + 1]
            return replace(self, reply_format=simpler)
        return None

    def parameters(self, schema: dict[str, Any]) -> dict[str, Any]:
        parameters: dict[str, Any] = {self.length_parameter: settings.JUDGE_MAX_REPLY_TOKENS}
        if self.sets_temperature:
            parameters["temperature"] = 0
        if self.reply_format:
            parameters["response_format"] = {"type": self.reply_format}
        if self.reply_format == "json_schema":
            named = {"name": "reply", "strict": True, "schema": schema}
            parameters["response_format"]["json_schema"] = named
        return parameters


class OptionRejectedError(JudgeError):
    """The server may accept the same prompt with other `Options`."""


def complete(prompt: Prompt, options: Options) -> Completion:
    try:
        body = msgspec.json.decode(_post(prompt, options), type=_Body)
        choice = body.choices[0]
    except (msgspec.DecodeError, UnicodeError, RecursionError, IndexError):
        message = "The server's response is not a chat completion. Check MISSTEP_JUDGE_URL."
        raise JudgeError(Kind.SERVER_ERROR, message) from None
    usage = body.usage or _Usage()
    return Completion(
        text=choice.message.content or "",
        refused=bool(choice.message.refusal) or choice.finish_reason == "content_filter",
        unfinished=choice.finish_reason == "length",
        input_tokens=_believable(usage.prompt_tokens),
        output_tokens=_believable(usage.completion_tokens),
    )


def without_key(text: str) -> str:
    """A server can repeat the key in anything that it sends back."""
    return text.replace(settings.JUDGE_API_KEY, "[key]") if settings.JUDGE_API_KEY else text


def _post(prompt: Prompt, options: Options) -> bytes:
    if not is_configured():
        raise JudgeOffError(NOT_CONFIGURED)
    client = _client(settings.JUDGE_URL, settings.JUDGE_API_KEY)
    import httpx2
    import openai

    seconds = settings.JUDGE_TIMEOUT_SECONDS
    deadline, body = time.monotonic() + seconds, b""
    request = {"model": settings.JUDGE_MODEL, "messages": prompt.messages, "timeout": seconds}
    create = client.chat.completions.with_streaming_response.create
    try:
        with create(**request, **options.parameters(prompt.schema)) as response:
            # The client's timeout restarts with each byte, and some servers send spaces for ever.
            for chunk in response.iter_bytes():
                body += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(body) > _MAX_BODY_BYTES:
                    raise JudgeError(Kind.BAD_REPLY, "The server's response is larger than 1 MiB.")
    except (TimeoutError, openai.APITimeoutError, httpx2.TimeoutException):
        message = f"No reply came within {seconds:g} seconds (MISSTEP_JUDGE_TIMEOUT_SECONDS)."
        raise JudgeError(Kind.TIMEOUT, message) from None
    except (openai.APIConnectionError, httpx2.RequestError):
        message = "The connection to the server failed. Check that it runs at MISSTEP_JUDGE_URL."
        raise JudgeError(Kind.UNREACHABLE, message) from None
    except openai.APIStatusError as error:
        raise _failure_of(error) from None
    return body


@lru_cache(maxsize=1)
def _client(url: str, key: str) -> "openai.OpenAI":
    # These belong to the user's own programs. The client would send their key and headers along.
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        del os.environ[name]
    for library in ("openai", "httpx2", "httpcore2"):  # they log addresses, prompts and headers
        logging.getLogger(library).setLevel(logging.WARNING)
    import openai

    return openai.OpenAI(
        base_url=url,
        api_key=key or "none",
        max_retries=0,  # `attempts` retries, so that each request counts against the budget
        http_client=openai.DefaultHttpxClient(follow_redirects=False),  # only the approved host
    )


def _failure_of(error: "openai.APIStatusError") -> JudgeError:
    status = error.status_code
    if status in (401, 403):  # the text of these often holds part of the key
        message = f"The server refused access (HTTP {status}). Check MISSTEP_JUDGE_API_KEY."
        return JudgeError(Kind.REJECTED, message)
    said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
    message = f"The server answered HTTP {status}. {preview(without_key(str(said or '')))}".strip()
    if status == 413 or (status != 429 and any(words in message.lower() for words in _TOO_LONG)):
        return JudgeError(Kind.PROMPT_TOO_LONG, message)
    if status in (400, 422, 501) or "response_format" in message:
        return OptionRejectedError(Kind.REJECTED, message)
    if status in (408, 429) or status >= 500:
        wait = error.response.headers.get("Retry-After", "")
        kind = Kind.RATE_LIMIT if status == 429 else Kind.SERVER_ERROR
        return JudgeError(kind, message, retry_after=float(wait) if wait.isdecimal() else None)
    return JudgeError(Kind.REJECTED, message)


def _believable(tokens: int | None) -> int | None:
    return tokens if tokens and 0 < tokens < _MAX_TOKEN_COUNT else None
