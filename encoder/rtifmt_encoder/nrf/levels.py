"""Networks for the coarser levels of a large picture, taught to give the averaged picture."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from rtifmt.format.grid import Grid
from rtifmt_encoder.nrf.examples import positions_at
from rtifmt_encoder.nrf.field import Field
from rtifmt_encoder.nrf.sensitivity import Whitening
from rtifmt_encoder.nrf.training import Trainer
from rtifmt_encoder.optimisers import Soap

_AVERAGED_PIXELS = 1 << 20
"""A level this small is quick to average, so none beyond it needs a network."""
_PIXELS = 1 << 18
_STEPS = 300
_CELLS, _DRAWS, _LIGHTS = 96, 4, 8


def network_count(grid: Grid) -> int:
    return 1 + next(n for n in range(grid.top + 1) if math.prod(grid.size(n)) <= _AVERAGED_PIXELS)


@dataclass(frozen=True)
class Squares:
    """Squares spread over the picture, each one pixel of the last level that has a network."""

    columns: np.ndarray
    rows: np.ndarray
    """[squares, side] in level 0. Beyond the picture its edge is repeated, as in the wavelet."""

    @classmethod
    def of(cls, grid: Grid, rng: np.random.Generator) -> Self:
        last = network_count(grid) - 1
        side, count = 1 << last, max(_PIXELS >> 2 * last, 4096) if last else 0
        x, y = (rng.integers(size, size=(count, 1)) * side + np.arange(side) for size in grid.size(last))
        return cls(np.minimum(x, grid.width - 1), np.minimum(y, grid.height - 1))

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        xs, ys = np.broadcast_arrays(self.columns[:, None, :], self.rows[:, :, None])
        return xs.ravel(), ys.ravel()


def level_fields(
    trainer: Trainer, field: Field, whitening: Whitening, squares: Squares, stored: np.ndarray
) -> list[Field]:
    """The fields of levels 1 and up, given that of level 0 and the `stored` latents of the squares' places.

    A level's latents are the means of those of level 0. Its target is the mean colour of a few of those
    pixels: a noisy estimate, but an unbiased one, which is all that least squares needs.
    """
    examples, generator = trainer.examples, trainer.generator
    (count, side), device = squares.columns.shape, examples.basis.device
    positions = positions_at(trainer.preset, examples.lighting, squares.columns, squares.rows)
    latents = whitening.undo(torch.from_numpy(stored).to(device))
    inputs = torch.cat([latents, torch.from_numpy(positions).flatten(1).T.to(device)], 1)
    basis = examples.basis.flatten(0, 1)
    fields, steps = [field], min(_STEPS, max(trainer.preset.steps // 8, _STEPS // 3))
    for level in range(1, side.bit_length()):
        size = 1 << level
        cells = (
            inputs.view(count, side // size, size, side // size, size, -1)
            .transpose(2, 3)
            .flatten(0, 2)
            .flatten(1, 2)
        )
        means = cells.mean(1)
        student = Field.of(field.architecture, fields[-1].layers())
        optimiser = Soap(
            student.parameters, [0] * len(student.parameters), trainer.preset.learning_rate, steps
        )
        for _ in range(steps):
            chosen = torch.randint(len(cells), (_CELLS, 1), generator=generator)
            members = torch.randperm(size * size, generator=generator)[:_DRAWS]
            lights = basis[torch.randint(len(basis), (_LIGHTS,), generator=generator)]
            with torch.no_grad():
                target = (
                    field(cells[chosen, members].flatten(0, 1).T, lights).unflatten(2, (_CELLS, -1)).mean(3)
                )
            loss = (student(means[chosen[:, 0]].T, lights) - target).square().mean()
            optimiser.step(loss * 1e3)
        fields.append(student)
    return fields[1:]
