"""Configuration files. Each model takes the nearest one above it, as with ruff."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from math import inf
from pathlib import Path
from typing import Any, TypeVar

from onnxdoctor.core import catalogue
from onnxdoctor.core.cost import FIGURES
from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.settings import (
    Gates,
    Selection,
    Settings,
    StatedRoles,
    parse_budget,
    parse_shape,
)
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.text import decode
from onnxdoctor.support.wording import did_you_mean, quoted
from onnxdoctor.targets.names import parse_targets

T = TypeVar("T")

FILE_NAMES = (".onnxdoctor.toml", "onnxdoctor.toml", "pyproject.toml")


@dataclass(frozen=True)
class Config:
    root: Path = Path()  # what its patterns are relative to
    settings: Settings = field(default_factory=Settings)
    files: tuple[Path, ...] = ()  # that it was read from
    exclude: tuple[str, ...] = ()
    per_file_ignores: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def excludes(self, path: Path) -> bool:
        return matches(path, self.exclude, self.root)

    def settings_for(self, path: Path) -> tuple[Settings, Selection]:
        """Its settings, and the rules that it ignores in this file whatever else is selected."""
        patterns = self.per_file_ignores.items()
        ignored = [
            rule
            for pattern, rules in patterns
            if matches(path, [pattern], self.root)
            for rule in rules
        ]
        return self.settings, Selection(ignore=tuple(ignored))


def matches(path: Path, patterns: Iterable[str], root: Path) -> bool:
    """A pattern names a file or a folder: by its path from `root`, or by its name alone."""
    whole = Path(os.path.abspath(path))  # links must stay as they are
    base = Path(os.path.abspath(root))
    parts = whole.relative_to(base).parts if whole.is_relative_to(base) else (whole.name,)
    prefixes = ["/".join(parts[: end + 1]) for end in range(len(parts))]
    for pattern in patterns:
        glob = pattern.replace("\\", "/").rstrip("/")
        candidates = prefixes if "/" in glob else parts
        globs = {glob.removeprefix("./"), glob.removeprefix("./").replace("**/", "")}
        if any(fnmatchcase(candidate, g) for candidate in candidates for g in globs):
            return True
    return False


class Configs:
    """Finds the configuration of each path, reading each file once."""

    def __init__(self, named: Path | None = None, *, isolated: bool = False) -> None:
        self._fixed = Config() if isolated else None
        if named is not None:
            self._fixed = load(named) or Config(named.parent)
        self._by_folder: dict[Path, Config | None] = {}

    def of(self, path: Path) -> Config:
        folder = Path(os.path.abspath(path)).parent
        return self._fixed or self._nearest(folder) or self._nearest(Path.cwd()) or Config()

    def _nearest(self, folder: Path) -> Config | None:
        if folder not in self._by_folder:
            files = (folder / name for name in FILE_NAMES)
            found = next(filter(None, (load(f) for f in files if os.path.isfile(f))), None)
            above = folder.parent
            self._by_folder[folder] = found or (self._nearest(above) if above != folder else None)
        return self._by_folder[folder]


def load(path: Path) -> Config | None:
    """None for a pyproject.toml that does not mention onnxdoctor."""
    import tomllib

    shared = path.name == "pyproject.toml"
    try:
        text = decode(path.read_bytes())
        if shared and not re.search(r"tool\s*\.\s*\"?onnxdoctor|(?m:^\s*onnxdoctor\s*[=.])", text):
            return None
        document = tomllib.loads(text)
        tools = document.get("tool")
        if isinstance(tools, dict) and "onnxdoctor" in tools and (shared or len(document) == 1):
            document = tools["onnxdoctor"]
        elif shared:
            return None
        return _interpret(_expect(document, dict, "tool.onnxdoctor", "a table"), path)
    except OSError as error:
        raise DoctorError(f"cannot read `{path}`: {error.strerror}") from None
    except (ValueError, RecursionError, DoctorError) as error:
        raise DoctorError(f"{path}: {error}") from None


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
        raise DoctorError(f"`{key}` must be a number from 0{' to 1' * (most == 1)}")
    return float(value)


def _gates(value: Any, key: str) -> Gates:
    readers = {name.replace("_", "-"): _share for name in Gates._fields}
    return Gates(**_fields(value, {**readers}, f"{key}."))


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
}


def _interpret(document: dict[str, Any], file: Path) -> Config:
    given = _fields(document, _KEYS)
    catalogue.validate(given.get("severity", ()), "in `severity`")
    given["targets"] = given.pop("target", ())
    selection = Selection(**{key: given.pop(key) for key in Selection._fields if key in given})
    own = {key: given.pop(key) for key in ("exclude", "per_file_ignores") if key in given}
    return Config(file.parent, replace(Settings(**given), selection=(selection,)), (file,), **own)
