"""A table of results on disk, which a stopped run picks up again."""

import csv
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path

WORK = Path(__file__).parent / "work"

Row = dict[str, str]
Key = tuple[str, ...]
Measure = Callable[[], Mapping[str, float]]


def read(path: Path) -> list[Row]:
    if not path.exists():
        return []
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def fill(path: Path, columns: Sequence[str], wanted: Mapping[Key, Measure], jobs: int = 1) -> list[Row]:
    """Run each of `wanted` whose key, in `columns`, has no row yet. Returns the whole table."""

    def key_of(row: Row) -> Key:
        return tuple(row[column] for column in columns)

    done = set(map(key_of, read(path)))
    with ProcessPoolExecutor(jobs, mp_context=get_context("spawn")) as pool:
        running = {pool.submit(measure): key for key, measure in wanted.items() if key not in done}
        for future in as_completed(running):
            row = dict(zip(columns, running[future], strict=True))
            row |= {
                name: f"{value:.7g}" if isinstance(value, int) else f"{value:.5g}"
                for name, value in future.result().items()
            }
            print(" ".join(f"{name}={value}" for name, value in row.items()), flush=True)
            _write(path, sorted([*read(path), row], key=key_of))
    return read(path)


def markdown(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def _write(path: Path, rows: list[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_suffix(".part")
    with staged.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    staged.replace(path)
