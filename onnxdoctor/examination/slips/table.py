"""The common slips in preparing a model's inputs and in using its outputs.

To add a slip, add an entry to SLIPS. Slips inside a node are in `lint/cures/alternatives.py`, since
`repair` makes those edits too.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from onnxdoctor.comparison.scores import sigmoid, softmax
from onnxdoctor.model.arrays import Array


class Where(Enum):
    INPUT = auto()
    OUTPUT = auto()


class Known(NamedTuple):
    """What the `undo` of a slip in an output may use, besides the output itself."""

    expected: Array | None = None
    mask: Array | None = None  # 1 for each real token


class Slip(NamedTuple):
    where: Where
    kind: str  # an explanation has at most one slip of each kind
    undone: str  # completes "with `x` ..."
    cure: str
    undo: Callable[[Array, Known], Array]  # raises ValueError or IndexError where it cannot apply
    is_likely: Callable[[Array], bool] = lambda _: True  # judged by the values; tried first


class Norm(NamedTuple):
    name: str
    mean: tuple[float, ...]
    std: tuple[float, ...]

    def applied(self, x: Array) -> Array:
        return np.asarray((x - _by_channel(self.mean, x)) / _by_channel(self.std, x))

    def undone(self, x: Array) -> Array:
        return np.asarray(x * _by_channel(self.std, x) + _by_channel(self.mean, x))


IMAGENET = Norm("ImageNet's mean and deviation", (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_NORMS = (
    IMAGENET,
    Norm("a mean and a deviation of 0.5", (0.5,), (0.5,)),
    Norm(
        "CLIP's mean and deviation",
        (0.48145466, 0.4578275, 0.40821073),
        (0.26862954, 0.26130258, 0.27577711),
    ),
    Norm("Caffe's mean of 103.9, 116.8 and 123.7", (103.939, 116.779, 123.68), (1,)),
)


def _channel_axis(x: Array) -> int:
    """Returns the RGB axis of a picture or a batch of pictures, or raises IndexError."""
    return [axis for axis in (-3, -1) if x.ndim in (3, 4) and x.shape[axis] == 3][0]  # noqa: RUF015


def _by_channel(numbers: tuple[float, ...], x: Array) -> Array:
    return np.reshape(numbers, (-1, 1, 1) if numbers[1:] and _channel_axis(x) == -3 else -1)


def _reversed(x: Array) -> Array:
    return np.flip(x, _channel_axis(x))


def _reread(x: Array) -> Array:
    """Restores a picture that was reshaped between HWC and CHW, where a transpose was needed."""
    own, other = (-3, -1) if _channel_axis(x) == -3 else (-1, -3)
    return np.moveaxis(x.reshape(np.moveaxis(x, own, other).shape), other, own)


def _sides_swapped(x: Array) -> Array:
    has_channels_last = x.ndim == 4 and x.shape[-1] in (1, 3) and x.shape[1] not in (1, 3)
    return x.swapaxes(1, 2) if has_channels_last else x.swapaxes(max(x.ndim, 3) - 2, -1)


def _standardised(x: Array) -> Array:
    axes = tuple(range(1, x.ndim))
    return np.asarray((x - x.mean(axes, keepdims=True)) / x.std(axes, keepdims=True))


def _within(low: float, high: float, x: Array) -> bool:
    return bool(low <= x.min() and x.max() <= high)


def _normalising(norm: Norm) -> tuple[Slip, Slip]:
    top = 255 if norm.mean[0] > 1 else 1
    return (
        Slip(
            Where.INPUT,
            "normalise",
            f"normalised by {norm.name}",
            f"normalise it by {norm.name}",
            lambda x, _: norm.applied(x),
            lambda x: _within(0, top, x) and x.max() > top / 100,
        ),
        Slip(
            Where.INPUT,
            "restore",
            f"no longer normalised by {norm.name}",
            "leave that normalisation out",
            lambda x, _: norm.undone(x),
            lambda x: x.min() < 0 and _within(-0.01, top + 0.01, norm.undone(x)),
        ),
    )


def _real_tokens(x: Array, known: Known) -> Array:
    if x.ndim != 3:
        raise ValueError
    has_mask = known.mask is not None and known.mask.shape == x.shape[:2]
    return np.asarray(known.mask if has_mask else np.ones(x.shape[:2])).astype(bool)[..., None]


def _log_softmax(x: Array) -> Array:
    return np.asarray(x - np.logaddexp.reduce(x, -1, keepdims=True))


def _before_softmax(x: Array, known: Known) -> Array:
    """Inverts a softmax. The constant that it removes from each row is taken from `expected`."""
    # With two classes, the fitted constant would leave only one number as evidence.
    if known.expected is None or x.shape[-1] < 3:
        raise ValueError
    return np.asarray(np.log(x) + (known.expected - np.log(x)).mean(-1, keepdims=True))


_IN, _OUT = Where.INPUT, Where.OUTPUT
_POOL = "pool the output in that way, or export the model with its pooling"
_ADD = "apply that to the output, or export the model with it"
_DROP = "export the model without it, or expect its result"

SLIPS = (
    Slip(
        _IN,
        "layout",
        "read as if it had been reshaped between channels first and last",
        "change the layout with a transpose, not with a reshape",
        lambda x, _: _reread(x),
    ),
    Slip(
        _IN,
        "layout",
        "transposed, so that its two sides are swapped",
        "swap those two axes of the input",
        lambda x, _: _sides_swapped(x),
    ),
    Slip(
        _IN,
        "channels",
        "reversed in its channels (BGR for RGB)",
        "feed the channels in the other order (OpenCV reads BGR)",
        lambda x, _: _reversed(x),
    ),
    Slip(
        _IN,
        "channels",
        "reversed between BGR and RGB before ImageNet's normalisation",
        "reverse the channels before normalising (OpenCV reads BGR)",
        lambda x, _: IMAGENET.applied(_reversed(IMAGENET.undone(x))),
        lambda x: x.min() < 0,
    ),
    Slip(
        _IN,
        "scale",
        "divided by 255",
        "scale the input to lie from 0 to 1",
        lambda x, _: x / 255,
        lambda x: x.max() > 3,
    ),
    Slip(
        _IN,
        "scale",
        "multiplied by 255",
        "feed values from 0 to 255",
        lambda x, _: x * 255,
        lambda x: _within(0, 1, x),
    ),
    Slip(
        _IN,
        "scale",
        "divided by 255 before ImageNet's normalisation",
        "scale the pixels to lie from 0 to 1 before normalising",
        lambda x, _: IMAGENET.applied(IMAGENET.undone(x) / 255),
        lambda x: x.max() > 255,
    ),
    Slip(
        _IN,
        "scale",
        "divided by 32,768",
        "scale the 16-bit samples to lie from -1 to 1",
        lambda x, _: x / 32768,
        lambda x: x.max() > 255 and x.ndim < 4,
    ),
    *(slip for norm in _NORMS for slip in _normalising(norm)),
    Slip(
        _IN,
        "normalise",
        "brought to a mean of 0 and a deviation of 1 in each sample",
        "normalise each sample in that way",
        lambda x, _: _standardised(x),
        lambda x: x.ndim == 2,
    ),
    Slip(
        _OUT,
        "pooling",
        "pooled, as the mean of its real tokens",
        _POOL,
        lambda x, k: x.mean(1, where=_real_tokens(x, k)),
    ),
    Slip(
        _OUT,
        "pooling",
        "pooled, as the mean of all its positions",
        _POOL,
        lambda x, _: x.mean((1,) if x.ndim == 3 else (2, 3)),
    ),
    Slip(_OUT, "pooling", "pooled, by taking its first token", _POOL, lambda x, _: x[:, 0, :]),
    Slip(
        _OUT,
        "pooling",
        "pooled, by taking its last token",
        _POOL,
        lambda x, k: x[range(x.shape[0]), _real_tokens(x, k).sum((1, 2)) - 1],
    ),
    Slip(
        _OUT,
        "pooling",
        "pooled, as the maximum of its real tokens",
        _POOL,
        lambda x, k: x.max(1, where=_real_tokens(x, k), initial=-np.inf),
    ),
    Slip(
        _OUT,
        "layout",
        "transposed to have its channels last",
        "transpose the output",
        lambda x, _: x.transpose(0, *range(2, max(x.ndim, 3)), 1),
    ),
    Slip(
        _OUT,
        "layout",
        "transposed to have its channels first",
        "transpose the output",
        lambda x, _: x.transpose(0, 3, 1, 2),
    ),
    Slip(_OUT, "ending", "put through a softmax", _ADD, lambda x, _: softmax(x)),
    Slip(
        _OUT,
        "ending",
        "put through a softmax over axis 1",
        _ADD,
        lambda x, _: softmax(x.swapaxes(1, -1)).swapaxes(1, -1),
    ),
    Slip(_OUT, "ending", "put through a log-softmax", _ADD, lambda x, _: _log_softmax(x)),
    Slip(_OUT, "ending", "put through a sigmoid", _ADD, lambda x, _: sigmoid(x)),
    Slip(_OUT, "ending", "taken from before its sigmoid", _DROP, lambda x, _: np.log(x / (1 - x))),
    Slip(
        _OUT,
        "ending",
        "taken from before its softmax",
        _DROP,
        _before_softmax,
        lambda x: bool(np.allclose(x.sum(-1), 1, atol=1e-3)),
    ),
    Slip(
        _OUT,
        "ending",
        "scaled to a length of 1",
        _ADD,
        lambda x, _: x / np.linalg.norm(x, axis=-1, keepdims=True),
    ),
)
