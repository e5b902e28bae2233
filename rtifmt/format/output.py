"""Writes outputs whole or not at all."""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rtifmt.format.errors import OutputError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, force: bool) -> Path:
    """Refuse an output that could not be written, before any long work is spent on it."""
    target = Path(path)
    if target.is_dir():
        raise OutputError(f"{target} is a folder; name a file to write")
    if os.path.lexists(target) and not force:
        raise OutputError(f"{target} exists already; use --force to replace it")
    if not target.parent.is_dir():
        raise OutputError(f"cannot write {target}: the folder {target.parent} does not exist")
    with writing(target):
        scratch_file(target).close()
    return target


@contextmanager
def writing(target: Path) -> Iterator[None]:
    """Report a full disk or a missing permission as a failure to write `target`."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {target}: {error.strerror or error}") from error


def scratch_file(beside: Path) -> BinaryIO:
    """A nameless file on the disk of `beside`, which vanishes however the process ends."""
    return tempfile.TemporaryFile(dir=beside.parent)


@contextmanager
def new_file(path: PathLike, force: bool = False) -> Iterator[BinaryIO]:
    """A file to write, which appears at `path` only when the block ends without an error.

    It has no name while the block runs, so even a kill leaves nothing behind.
    """
    target = check_output(path, force)
    with writing(target), scratch_file(target) as scratch:
        yield scratch
        scratch.seek(0)
        staged = _staging_name(target)
        try:
            with staged.open("xb") as file:
                shutil.copyfileobj(scratch, file, 1 << 20)
                file.flush()
                os.fsync(file.fileno())
            if not force and os.path.lexists(target):
                raise FileExistsError(errno.EEXIST, "it was created by someone else in the meantime")
            staged.replace(target)
        finally:
            staged.unlink(missing_ok=True)


def _staging_name(target: Path) -> Path:
    return target.with_name(f".rtifmt-{secrets.token_hex(6)}.part")
