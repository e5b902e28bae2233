"""The VQ-VAE's codes, as moving averages of the latents nearest to each (van den Oord et al. 2017)."""

import numpy as np
import torch
from torch import Tensor

_MEMORY = 0.97
_DEAD = 0.02
"""A code that is used less than this share of its due starts again at a random latent."""


class Codebook:
    def __init__(self, codes: int, latents: int, device: torch.device) -> None:
        self.codes = torch.zeros(codes, latents, device=device)
        self._uses = torch.zeros(codes, device=device)
        self.state = {"codes": self.codes, "uses": self._uses}

    def learn(self, latents: Tensor, rng: np.random.Generator) -> Tensor:
        """Move the codes towards `latents` [N, D, h, w], and return the nearest code to each."""
        rows, due = latents.movedim(1, -1).flatten(0, 2), 1 / len(self.codes)
        dead = self._uses < _DEAD * due
        fresh = rows[torch.from_numpy(rng.integers(len(rows), size=len(dead))).to(rows.device)]
        self.codes.copy_(torch.where(dead[:, None], fresh, self.codes))
        self._uses.masked_fill_(dead, 0.2 * due)
        with torch.autocast(rows.device.type, enabled=False):
            distances = torch.cdist(rows, self.codes)
            nearest = distances.argmin(1)
            members = torch.zeros_like(distances).scatter_(1, nearest[:, None], 1 / len(rows))
            chosen = self.codes[nearest]
            sums = (self.codes * self._uses[:, None]).lerp(members.T @ rows, 1 - _MEMORY)
        self.codes.copy_(sums / self._uses.lerp_(members.sum(0), 1 - _MEMORY)[:, None])
        return chosen.view(len(latents), *latents.shape[2:], -1).movedim(-1, 1)
