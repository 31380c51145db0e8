"""One module for each command of `misstep`; `misstep.cli` lists them."""
