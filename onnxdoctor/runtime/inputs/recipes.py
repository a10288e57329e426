"""The recipes for generated inputs. If the usual inputs fail, the fallbacks are tried in order
before the failure is blamed on the model."""

from typing import NamedTuple


class Recipe(NamedTuple):
    """The sizes and ranges of generated inputs.

    A size that is None gets its default: 2 for the batch, and a different number for each other
    size.
    """

    batch: int | None = None
    side: int | None = None  # the height and width of an image
    samples: int = 16000  # the length of a recording
    past: int | None = None  # the length of a KV cache
    size: int | None = None  # every other free size
    floats: tuple[float, float] | None = None  # the range of random floats; None for normal ones
    lowest: bool = False  # whether indices are 0 and flags are false

    @property
    def values(self) -> str | None:
        """The range of the floats in words, or None if the recipe sets no range."""
        return "floats from {:g} to {:g}".format(*self.floats) if self.floats else None


USUAL = Recipe()
POSITIVE = (0.1, 0.9)
FLOAT_RANGES = (
    POSITIVE,
    (1.1, 3.0),
    (-0.9, -0.1),
    (0.001, 0.009),
    (100.0, 900.0),
    (-3.0, -1.1),
    (-900.0, -100.0),
    (1e4, 6e4),
    (-6e4, -1e4),
)
FALLBACKS = (
    Recipe(batch=1),
    Recipe(batch=8, side=224, size=8),
    Recipe(samples=512),  # one frame of audio, for a streaming model
    Recipe(side=32, size=32),
    Recipe(batch=1, side=256, samples=48000, size=128),
    Recipe(past=0),
    Recipe(size=3, floats=POSITIVE, lowest=True),
    Recipe(1, 512, 512, 0, 1, floats=POSITIVE, lowest=True),
)
