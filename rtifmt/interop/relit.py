"""Relights a photo, a folder of frames or a video with a zonal pack: the work of `rtifmt zonal relight`."""

import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from rtifmt.format.errors import ArgumentError, OutputError
from rtifmt.format.light_basis import unit_light
from rtifmt.format.output import PathLike, check_output, writing
from rtifmt.format.source import Sourceable
from rtifmt.format.threads import thread_map, usable_cores
from rtifmt.interop import pictures
from rtifmt.interop.footage import Footage, mattes_for
from rtifmt_decoder.arguments import check_threads
from rtifmt_decoder.environment import Environment
from rtifmt_decoder.zonal.pack import Pack
from rtifmt_decoder.zonal.portrait import Portrait, Vector

FPS = 25


def relight(
    pack: Pack | Sourceable,
    source: PathLike,
    out: PathLike,
    *,
    light: Vector | None = None,
    env: Environment | PathLike | np.ndarray | None = None,
    rotate: float = 0,
    matte: PathLike | None = None,
    exposure: float = 0,
    scale: float | None = None,
    fps: float | None = None,
    threads: int | None = None,
    force: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> int:
    """Write `source` under one `light`, or inside `env` turned by `rotate` degrees. Returns the frames.

    A picture gives a picture. A folder or a video gives a video, or a folder of PNGs if `out` has no suffix.
    `progress` gets the frames that are done, and how many there are or 0.
    """
    if (light is None) == (env is None):
        raise ArgumentError("give either a light or an environment map")
    if rotate and env is None:
        raise ArgumentError("only an environment map can be rotated")
    direction, cores = (
        unit_light((0, 0, 1) if light is None else light),
        check_threads(threads) or usable_cores(),
    )
    footage, target = Footage(source), Path(out)
    into_folder = not footage.is_still and (target.is_dir() or not target.suffix)
    if into_folder:
        _check_folder(target, footage, force)
    else:
        check_output(target, force)
    depth = (
        8 if into_folder else pictures.format_of(target, 1, 1, frames=None if footage.is_still else 0).depth
    )
    model = pack if isinstance(pack, Pack) else Pack(pack)
    surroundings = env if env is None or isinstance(env, Environment) else Environment(env)
    # Frames share the cores better than one frame's layers do.
    at_once = 1 if footage.is_still else cores

    def relit(shot: tuple[np.ndarray, np.ndarray | None]) -> np.ndarray:
        portrait = Portrait(model, *shot, scale=scale, threads=cores // at_once)
        dtype = shot[0].dtype if into_folder or depth == 16 else np.uint8
        if surroundings is not None:
            return portrait.render_environment(surroundings, rotate, exposure=exposure, dtype=dtype)
        if exposure:
            return portrait.render_lights([direction], exposure=exposure, dtype=dtype)
        return portrait.render(direction, dtype=dtype)

    shots, done = mattes_for(footage, matte), 0

    def frames() -> Iterator[np.ndarray]:
        nonlocal done
        while batch := list(itertools.islice(shots, 2 * at_once)):
            yield from thread_map(relit, batch, at_once)
            done += len(batch)
            if progress:
                progress(done, footage.count)

    if footage.is_still:
        (picture,) = frames()
        pictures.save_picture(target, picture, force=force)
    elif into_folder:
        for picture, name in zip(frames(), _names(footage), strict=False):
            with writing(target):
                target.mkdir(exist_ok=True)
            pictures.save_picture(target / name, picture, force=force)
    else:
        pictures.save_animation(target, frames(), fps=fps or footage.fps or FPS, force=force)
    return done


def _names(footage: Footage) -> Iterator[str]:
    if footage.is_video:
        return (f"{number:06}.png" for number in itertools.count())
    return (f"{path.stem}.png" for path in footage.pictures)


def _check_folder(target: Path, footage: Footage, force: bool) -> None:
    with writing(target):
        if target.exists() and os.path.samefile(target, footage.path):  # noqa: PTH121
            raise OutputError(f"{target} holds the frames themselves; choose another folder")
        if target.exists() and any(target.iterdir()) and not force:
            raise OutputError(f"{target} is not empty; use --force to write into it")
    if len({path.stem.casefold() for path in footage.pictures}) < len(footage.pictures):
        raise OutputError(f"{footage.path} has frames whose names differ only in their suffix")
