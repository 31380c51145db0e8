"""The optional judge: a language model that gives its opinion of runs. See docs/judge.md.

`choosing` picks the runs, and `asking` stores what is said of each. In between, `prompts` writes
the prompt, `attempts` sends it through `client` within the `budget`, and `replies` checks it.
"""
