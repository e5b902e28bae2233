"""`python -m fuzz TARGET... --seconds N` fuzzes each target in turn, and lists its distinct findings."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from fuzz import targets

_HERE = Path(__file__).resolve().parent
_MAX_CRASHES = 10


@click.command()
@click.argument("names", type=click.Choice(targets.NAMES), nargs=-1, required=True)
@click.option("--seconds", type=click.IntRange(1), default=600, show_default=True, help="For each target.")
@click.option("--work", type=click.Path(path_type=Path), default=_HERE / "work", help="For corpus, findings.")
def main(names: tuple[str, ...], seconds: int, work: Path) -> None:
    """Fuzz with atheris. Fails if the work folder then holds a finding; delete those that are fixed."""
    failed = False
    for name in names:
        folder = work.resolve() / name
        executions = _fuzz(name, folder, seconds)
        findings = sorted(path for path in (folder / "findings").iterdir() if not path.suffix)
        click.echo(f"{name}: {executions:,} executions in {seconds} s, {len(findings)} findings")
        for path in findings:
            note = path.with_suffix(".txt")
            click.echo(f"  {path}: {note.read_text().splitlines()[0] if note.exists() else 'see the log'}")
        failed |= bool(findings)
    sys.exit(failed)


def _fuzz(name: str, folder: Path, seconds: int) -> int:
    """The number of executions. A worker that crashes or hangs leaves its input, and is started again."""
    for part in ("corpus", "findings"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    settings = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(folder.parent / "numba")}
    settings |= dict.fromkeys(("VIPS_CONCURRENCY", "OPENBLAS_NUM_THREADS"), "1")
    log, deadline = folder / "log", time.monotonic() + seconds
    with log.open("wb") as output:
        for _ in range(_MAX_CRASHES):
            left = max(1, round(deadline - time.monotonic()))
            with tempfile.TemporaryDirectory() as scratch:
                worker = subprocess.run(
                    [sys.executable, "-m", "fuzz.worker", name, str(folder), str(left)],
                    cwd=_HERE.parent,
                    env=os.environ | settings | {"TMPDIR": scratch},
                    stdout=output,
                    stderr=output,
                    check=False,
                )
            counts = re.findall(rb"number_of_executed_units: (\d+)", log.read_bytes())
            if not counts:
                raise click.ClickException(f"the fuzzer did not start; see {log}")
            if worker.returncode == 0 or time.monotonic() > deadline:
                break
    return sum(map(int, counts))


main()
