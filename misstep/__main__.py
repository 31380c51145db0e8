"""Lets `python -m misstep` stand in for `misstep`."""

from misstep.cli import main

main()
