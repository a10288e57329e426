"""Reads how pictures are prepared, from the command line, a configuration or Python alike."""

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from onnxdoctor.core.settings import CHANNEL_ORDERS, FITS, ImageSettings
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import quoted

MAX_SIDE = 1 << 14  # pixels
_NUMBER = re.compile(r"-?(\d{1,9}/[1-9]\d{0,8}|(\d{1,9}\.?\d{0,30}|\.\d{1,30})(e-?\d\d?)?)")


def image_settings(given: Mapping[str, Any], spelt: Mapping[str, str]) -> ImageSettings:
    """Both are by the fields of the result: the values, and what a message calls each."""
    read = {
        key: _READERS[key](value, spelt[key]) for key, value in given.items() if value is not None
    }
    return ImageSettings(**read)


def _numbers(value: Any, key: str, counts: tuple[int, ...], example: str) -> tuple[float, ...]:
    """From a number, a list, or text such as `0.5,0.5,0.5`, `480x640` or `1/255`."""
    parts = re.split(r"\s*[,x×]\s*|\s+", str(value).lower().strip("[]() "))
    if len(parts) not in counts or not all(map(_NUMBER.fullmatch, parts)):
        raise DoctorError(f"{key} must be {example}, not {value!r}")
    return tuple(float(Fraction(part)) for part in parts)


def _size(value: Any, key: str) -> tuple[int, int]:
    sides = _numbers(value, key, (1, 2), "one side, or a height and a width as in 480x640")
    if not all(side.is_integer() and 0 < side <= MAX_SIDE for side in sides):
        raise DoctorError(f"{key} must be whole numbers from 1 to {MAX_SIDE:,}, not {value!r}")
    return int(sides[0]), int(sides[-1])


def _by_channel(value: Any, key: str) -> tuple[float, ...]:
    return _numbers(value, key, (1, 3), "one number, or three as in 0.5,0.5,0.5")


def _positive(numbers: tuple[float, ...], key: str) -> tuple[float, ...]:
    if min(numbers) <= 0:
        raise DoctorError(f"{key} must be above 0")
    return numbers


def _choice(value: Any, key: str, choices: tuple[str, ...]) -> str:
    if str(value).lower() not in choices:
        raise DoctorError(f"{key} must be {quoted(choices, 'or')}, not {value!r}")
    return str(value).lower()


_READERS: dict[str, Any] = {
    "size": _size,
    "fit": lambda value, key: _choice(value, key, FITS),
    "channel_order": lambda value, key: _choice(value, key, CHANNEL_ORDERS),
    "scale": lambda value, key: _positive(_numbers(value, key, (1,), "a number, or 1/255"), key)[0],
    "mean": _by_channel,
    "std": lambda value, key: _positive(_by_channel(value, key), key),
}
