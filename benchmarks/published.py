"""Figures from Table 2 of the NRF paper (Mengistu et al. 2025). They are quoted, not rerun."""

PAPER_BPP = 325
"""Seven float32 latents a pixel, plus the network's weights, on captures of this size."""

PSNR = {
    "NRF, RGB": {"realrti": 34.65, "nrfsynth": 31.92, "synthmulti": 30.24},
    "NRF, luminance": {"realrti": 33.26, "nrfsynth": 29.07, "synthmulti": 27.85},
}
