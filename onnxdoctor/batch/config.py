"""Configuration files. Each model takes the nearest one above it, as with ruff."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from onnxdoctor.batch.config_keys import read_keys
from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.settings import (
    Selection,
    Settings,
)
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.text import decode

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

    def under(self, own: Settings, path: Path, fail_on: str | None) -> Settings:
        """The caller's options laid over it. What it ignores in this file stays ignored."""
        base, patterns = self.settings, self.per_file_ignores.items()
        ignored = [
            rule
            for pattern, rules in patterns
            if matches(path, [pattern], self.root)
            for rule in rules
        ]
        return replace(
            base,
            selection=(*base.selection, *own.selection, Selection(ignore=tuple(ignored))),
            dims={**base.dims, **own.dims},
            input_shapes={**base.input_shapes, **own.input_shapes},
            targets=own.targets or base.targets,
            weights=own.weights or base.weights,
            tracked=own.tracked,
            ignore_declared=own.ignore_declared,
            excerpts=own.excerpts,
            custom_ops=own.custom_ops,
            fail_on=Severity(fail_on or base.fail_on),
            image=own.image.over(base.image),
        )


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
        return _config(read_keys(document), path)
    except OSError as error:
        raise DoctorError(f"cannot read `{path}`: {error.strerror}") from None
    except (ValueError, RecursionError, DoctorError) as error:
        raise DoctorError(f"{path}: {error}") from None


def _config(given: dict[str, Any], file: Path) -> Config:
    selection = Selection(**{key: given.pop(key) for key in Selection._fields if key in given})
    own = {key: given.pop(key) for key in ("exclude", "per_file_ignores") if key in given}
    return Config(file.parent, replace(Settings(**given), selection=(selection,)), (file,), **own)
