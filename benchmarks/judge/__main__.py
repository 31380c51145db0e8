"""`make bench-judge ARGS=FOLDER`, with MISSTEP_JUDGE_URL and MISSTEP_JUDGE_MODEL set."""

import argparse
import os
import tempfile
from pathlib import Path

from misstep.cli import open_store


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the configured judge on public runs.")
    parser.add_argument("datasets", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--runs", type=int, default=50, help="random runs of each set (50)")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if not os.environ.get("MISSTEP_JUDGE_URL"):
        parser.error("set MISSTEP_JUDGE_URL and MISSTEP_JUDGE_MODEL")
    os.environ.pop("DATABASE_URL", None)
    os.environ.pop("CELERY_BROKER_URL", None)
    with tempfile.TemporaryDirectory() as data, open_store(Path(data)):
        from benchmarks.judge.measuring import report

        try:
            for line in report(options.datasets, options.runs):
                print(line, flush=True)
        except FileNotFoundError as error:
            parser.error(str(error))


if __name__ == "__main__":
    main()
