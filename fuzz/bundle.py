"""Several files as one input: a msgpack map from relative path to contents."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgpack


def pack(files: dict[str, bytes]) -> bytes:
    return msgpack.packb(files)


def unpack(data: bytes) -> dict[str, bytes]:
    """No files if `data` is not a bundle, as when the fuzzer has cut it short."""
    try:
        files = msgpack.unpackb(data)
    except ValueError:
        return {}
    return files if isinstance(files, dict) else {}


def of_folder(folder: Path) -> bytes:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return pack({path.relative_to(folder).as_posix(): path.read_bytes() for path in paths})


@contextmanager
def written(data: bytes, folder: Path) -> Iterator[list[Path]]:
    """The files lie in `folder` during the block. Their names come from the seeds, and are never mutated."""
    files = {folder / name: contents for name, contents in unpack(data).items()}
    if not all(path.resolve().is_relative_to(folder.resolve()) for path in files):
        raise ValueError("the bundle names a file outside its folder")
    for path, contents in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
    try:
        yield list(files)
    finally:
        for path in files:
            path.unlink()
