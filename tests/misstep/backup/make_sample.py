"""Writes this release's sample backup, which every later release has to restore.

Run `python -m tests.misstep.backup.make_sample` once for each release, after raising the version.
"""

import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from misstep.cli import open_store

if __name__ == "__main__":
    sample = Path(__file__).with_name(f"{version('misstep')}.misstep")
    if sample.exists():
        sys.exit(f"{sample.name} exists, and a released sample is never replaced.")
    with TemporaryDirectory() as folder, open_store(Path(folder)):
        from misstep.backup.writing import write_backup
        from tests.misstep.backup.sample import fill

        fill()
        write_backup(sample)
