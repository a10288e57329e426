"""The keys of a configuration, each with the function that checks and reads its value."""

from __future__ import annotations

import json
from collections.abc import Callable
from math import inf
from typing import Any, TypeVar

from onnxdoctor.core import catalogue
from onnxdoctor.core.cost import FIGURES
from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.image_settings import image_settings
from onnxdoctor.core.settings import (
    Gates,
    ImageSettings,
    StatedRoles,
    parse_budget,
    parse_shape,
)
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import did_you_mean, quoted
from onnxdoctor.targets.names import parse_targets

T = TypeVar("T")


def read_keys(table: Any) -> dict[str, Any]:
    """By the names of the fields that they fill. Raises DoctorError."""
    given = _fields(_expect(table, dict, "tool.onnxdoctor", "a table"), _KEYS)
    catalogue.validate(given.get("severity", ()), "in `severity`")
    given["targets"] = given.pop("target", ())
    return given


def _expect(value: Any, kind: type[T], key: str, what: str) -> T:
    if type(value) is not kind:
        raise DoctorError(f"`{key}` must be {what}, not {json.dumps(value, default=str)}")
    return value


def _strings(value: Any, key: str) -> tuple[str, ...]:
    what = "a list of strings"
    return tuple(_expect(item, str, key, what) for item in _expect(value, list, key, what))


def _rules(value: Any, key: str) -> tuple[str, ...]:
    catalogue.validate(names := _strings(value, key), f"in `{key}`")
    return names


def _level(value: Any, key: str) -> Severity:
    if _expect(value, str, key, "a string") not in list(Severity):
        raise DoctorError(f"`{key}` must be {quoted(Severity, 'or')}, not `{value}`")
    return Severity(value)


def _size(value: Any, key: str) -> int:
    if _expect(value, int, key, "a whole number") < 0:
        raise DoctorError(f"`{key}` must be 0 or more, not {value}")
    return int(value)


def _shape(value: Any, key: str) -> tuple[int, ...]:
    if isinstance(value, str):
        return parse_shape(value)
    return tuple(_size(size, key) for size in _expect(value, list, key, "a list of sizes"))


def _table(read: Callable[[Any, str], T]) -> Callable[[Any, str], dict[str, T]]:
    return lambda value, key: {
        name: read(item, f"{key}.{name}")
        for name, item in _expect(value, dict, key, "a table").items()
    }


def _text(value: Any, key: str) -> str:
    return _expect(value, str, key, "a string")


def _flag(value: Any, key: str) -> bool:
    return _expect(value, bool, key, "true or false")


def _fields(
    table: Any, readers: dict[str, Callable[[Any, str], Any]], prefix: str = ""
) -> dict[str, Any]:
    for key in _expect(table, dict, prefix.rstrip("."), "a table"):
        if key not in readers:
            hint = did_you_mean(key, readers) or f"; the keys are {', '.join(readers)}"
            raise DoctorError(f"`{prefix}{key}` is not a setting{hint}")
    return {
        key.replace("-", "_"): readers[key](value, prefix + key) for key, value in table.items()
    }


def _roles(value: Any, key: str) -> StatedRoles:
    readers: dict[str, Callable[[Any, str], Any]] = dict.fromkeys(
        ("batch", "sequence", "positions"), _text
    )
    readers |= {"masks": _strings, "caches": _table(_text), "causal": _flag}
    return StatedRoles(**_fields(value, readers, f"{key}."))


def _share(value: Any, key: str) -> float:
    most = inf if key.endswith("max-error") else 1
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= most:
        allowed = "from 0 to 1" if most == 1 else "from 0"
        raise DoctorError(f"`{key}` must be a number {allowed}")
    return float(value)


def _gates(value: Any, key: str) -> Gates:
    readers = {name.replace("_", "-"): _share for name in Gates._fields}
    return Gates(**_fields(value, {**readers}, f"{key}."))


def _image(value: Any, key: str) -> ImageSettings:
    keys = {field: field.replace("_", "-") for field in ImageSettings._fields}
    given = _fields(value, dict.fromkeys(keys.values(), lambda item, _: item), f"{key}.")
    return image_settings(given, {field: f"`{key}.{name}`" for field, name in keys.items()})


def _budget(value: Any, key: str) -> dict[str, int]:
    return _fields(value, {name.replace("_", "-"): parse_budget for name in FIGURES}, f"{key}.")


_KEYS: dict[str, Callable[[Any, str], Any]] = {
    "select": _rules,
    "extend-select": _rules,
    "ignore": _rules,
    "severity": _table(_level),
    "per-file-ignores": _table(_rules),
    "per-node-ignores": _table(_rules),
    "exclude": _strings,
    "target": lambda value, key: parse_targets(
        value if isinstance(value, str) else _strings(value, key)
    ),
    "dims": _table(_size),
    "input-shapes": _table(_shape),
    "weights": _flag,
    "fail-on": _level,
    "roles": _roles,
    "gates": _table(_gates),
    "budget": _budget,
    "image": _image,
}
