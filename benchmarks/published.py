"""Figures from Table 2 of the NRF paper (Mengistu et al. 2025). They are quoted, not rerun."""

from typing import NamedTuple

PAPER_BPP = 325
"""Seven float32 latents a pixel, plus the network's weights, on captures of this size."""

CAVEATS = (
    "The paper's RealRTI split is unpublished. Its released code takes LPIPS with SqueezeNet on pictures "
    "stretched to full range, so its LPIPS cannot be compared with LPIPS-VGG."
)


class Figures(NamedTuple):
    psnr: float
    ssim: float
    lpips: float
    rmse: float


_DATASETS = ("realrti", "nrfsynth", "synthmulti")
_ROWS = {
    "PTM": ((27.69, 0.796, 0.153, 0.064), (20.49, 0.706, 0.188, 0.122), (22.88, 0.783, 0.145, 0.089)),
    "RBF": ((28.75, 0.771, 0.171, 0.061), (27.08, 0.809, 0.118, 0.061), (27.01, 0.835, 0.094, 0.055)),
    "RelightNet": ((24.22, 0.780, 0.431, 0.087), (21.25, 0.694, 0.312, 0.112), (15.05, 0.524, 0.490, 0.186)),
    "NeuralRTI": ((30.21, 0.860, 0.310, 0.047), (25.13, 0.750, 0.147, 0.089), (26.65, 0.827, 0.093, 0.061)),
    "onTheGoRTI": ((28.78, 0.857, 0.127, 0.060), (25.73, 0.795, 0.121, 0.117), (26.47, 0.860, 0.077, 0.062)),
    "NRF, luminance": (
        (33.26, 0.917, 0.111, 0.036),
        (29.07, 0.895, 0.076, 0.055),
        (27.85, 0.874, 0.073, 0.055),
    ),
    "NRF, RGB": ((34.65, 0.929, 0.083, 0.033), (31.92, 0.912, 0.054, 0.049), (30.24, 0.908, 0.071, 0.047)),
}

TABLE_2 = {
    method: {dataset: Figures(*figures) for dataset, figures in zip(_DATASETS, row, strict=True)}
    for method, row in _ROWS.items()
}

PSNR = {
    method: {dataset: figures.psnr for dataset, figures in TABLE_2[method].items()}
    for method in ("NRF, RGB", "NRF, luminance")
}
