"""One process of libFuzzer: `python -m fuzz.worker TARGET FOLDER SECONDS`. The runner starts it."""

import hashlib
import re
import sys
import tempfile
import traceback
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

from fuzz import targets, usage
from fuzz.mutation import Mutator

_ROOT = Path(__file__).resolve().parent.parent
_PACKAGES = {"rtifmt": _ROOT, "rtifmt_decoder": _ROOT / "decoder"}


def _modules_with_kernels() -> list[str]:
    """numba cannot compile bytecode that atheris has instrumented."""
    return [
        ".".join(path.relative_to(home).with_suffix("").parts)
        for package, home in _PACKAGES.items()
        for path in (home / package).rglob("*.py")
        if re.search(r"^(@kernel|@intrinsic|import numba|from numba)", path.read_text(), re.MULTILINE)
    ]


def main(name: str, work: Path, seconds: int, scratch: Path) -> None:
    with atheris.instrument_imports(include=list(_PACKAGES), exclude=_modules_with_kernels()):
        from rtifmt import Error

        target = targets.load(name)
    for i, seed in enumerate(target.seeds(scratch)):
        (work / "corpus" / f"seed-{i}").write_bytes(seed)
        with suppress(Error):
            target.run(seed, scratch)  # compiles the kernels
    warnings.simplefilter("error")

    def record(kind: str, data: bytes, details: str) -> None:
        path = work / "findings" / hashlib.sha1(kind.encode()).hexdigest()[:10]
        if not path.exists():
            path.write_bytes(data)
            path.with_suffix(".txt").write_text(f"{kind}\n{details}\n", errors="backslashreplace")

    def attempt(data: bytes) -> None:
        try:
            target.run(data, scratch)
        except Error:
            pass
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if frame.filename.startswith(str(_ROOT))][-1]
            place = f"{Path(last.filename).relative_to(_ROOT)}:{last.lineno}"
            record(f"{type(error).__name__} at {place}", data, traceback.format_exc())

    def test(data: bytes) -> None:
        # The first excess may be numba compiling a kernel.
        if all((used := usage.measure(lambda: attempt(data))).excessive for _ in range(2)):
            record("Too slow" if used.seconds > usage.MAX_SECONDS else "Too much memory", data, str(used))

    def mutate(data: bytes, max_size: int, seed: int) -> bytes:
        mutator = Mutator(seed, lambda part: atheris.Mutate(part, len(part) + 64))
        return target.mutate(data, mutator)[:max_size]

    options = {
        "max_total_time": seconds,
        "max_len": 1 << 17,
        "timeout": 120,
        "report_slow_units": 120,  # its clock counts waits for the disk and for a core
        "rss_limit_mb": 4096,
        "print_final_stats": 1,
        "cross_over": 0,
        "artifact_prefix": f"{work / 'findings'}/",
    }
    flags = [f"-{key}={value}" for key, value in options.items()]
    atheris.Setup([name, *flags, str(work / "corpus")], test, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), Path(tempfile.mkdtemp()))
