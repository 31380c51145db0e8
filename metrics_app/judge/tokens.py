"""Token counts without a tokenizer, since each model has its own and servers do not offer it."""

import re

BYTES_PER_TOKEN = 3.5

# Tokenizers split text into about these pieces first, and seldom join two of them into one token.
_PIECE = re.compile(r"[^\w\s]?[^\W\d]+|\d{1,3}|[^\w\s]+")


def estimated_tokens(text: str) -> int:
    return round(len(text.encode()) / BYTES_PER_TOKEN)


def was_cut(prompt: str, tokens_read: int) -> bool:
    """Whether the count that a server reports is too low for any tokenizer."""
    return tokens_read < 0.9 * min(len(_PIECE.findall(prompt)), len(prompt) / 4)


def fills_a_window(tokens_read: int) -> bool:
    """A prompt that was a little too long comes out at the window's size. So may one by chance."""
    return any(tokens_read in (2**power - 1, 2**power) for power in range(11, 21))
