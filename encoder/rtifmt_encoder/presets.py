"""What each preset trains, and how hard it compresses. Imports no torch, so the CLI can list them."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Preset:
    # The field
    latents: int = 16
    hidden: tuple[int, ...] = (32, 32)
    weight_terms: tuple[int, ...] = (9, 4, 9)
    bias_terms: tuple[int, ...] = (16, 16, 16)
    frequencies: tuple[tuple[float, float], ...] = ((0.4, 0.0), (0.0, 0.4))

    # The encoder
    components: int = 24
    """Principal components of each pixel's luma over the lights."""
    context: int = 8
    """How many of them come again blurred, to show the encoder the neighbourhood."""
    encoder_width: int = 64

    # Training
    steps: int = 3000
    patches: int = 48
    """Patches of 2x2 pixels in a step."""
    captured: int = 8
    between: int = 8
    """Captured lights in a step, and lights between them."""
    between_weight: float = 1.0
    learning_rate: float = 1e-2
    weight_decay: float = 0.05
    teacher_steps: int = 1000
    """0 leaves the targets between the lights to kernel interpolation."""
    tuning_steps: int = 300
    """Steps on the quantised latents, and for the network of each coarser level."""
    samples: int = 20_000_000
    """Pixels times photos up to which a capture is trained on whole."""

    # Rate
    coarseness: float = 1.0
    """The quantiser step, in RMS errors of the unquantised fit."""
    rate_weight: float = 0.003

    def for_picture(self, pixels: int) -> "Preset":
        """A very small picture is learned in fewer steps."""
        share = min(max(pixels / 50_000, 0.01), 1) ** 0.5
        return replace(
            self,
            **{
                name: round(getattr(self, name) * share)
                for name in ("steps", "teacher_steps", "tuning_steps")
            },
        )


_DEFAULT = Preset()

PRESETS = {
    "fast": replace(_DEFAULT, steps=1000, teacher_steps=300, tuning_steps=100),
    "default": _DEFAULT,
}
