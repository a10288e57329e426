"""What each command gives for one model. Results are plain data, and can be pickled."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from onnxdoctor.core.diagnostics import Diagnostic, Location, Severity, Status
from onnxdoctor.core.rule import Rule
from onnxdoctor.core.rules.model.crashed import CRASHED
from onnxdoctor.core.rules.model.internal_error import INTERNAL_ERROR
from onnxdoctor.core.rules.model.not_written import NOT_WRITTEN
from onnxdoctor.core.rules.model.timeout import TIMEOUT
from onnxdoctor.core.rules.model.unreadable_model import UNREADABLE_MODEL
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.records import (
    Count,
    Hidden,
    Key,
    Omitted,
    exported,
    to_json,
)
from onnxdoctor.support.wording import did_you_mean, quoted

if TYPE_CHECKING:
    from onnxdoctor.core.excerpts import Portrait

_STATUS_RULES = {
    UNREADABLE_MODEL: Status.UNREADABLE,
    CRASHED: Status.CRASHED,
    TIMEOUT: Status.TIMEOUT,
}
# Without these rules, a model that was never examined would pass.
ALWAYS_ON = (INTERNAL_ERROR, NOT_WRITTEN, *_STATUS_RULES)


class Pinnable(NamedTuple):
    """The names that `--dim` and `--input-shape` can refer to."""

    dims: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()

    def merged(self, other: Pinnable) -> Pinnable:
        return Pinnable(*(tuple(dict.fromkeys(a + b)) for a, b in zip(self, other, strict=True)))

    def require(self, dims: Iterable[str], inputs: Iterable[str]) -> None:
        """A pin that fits nothing is a typing mistake, and must not pass for a check."""
        for noun, wanted, known in (("dimension", dims, self.dims), ("input", inputs, self.inputs)):
            for name in wanted:
                if name not in known:
                    hint = did_you_mean(name, known) or f"; there is {quoted(known) or 'none'}"
                    raise DoctorError(f"there is no {noun} named `{name}` to pin{hint}")


@dataclass(frozen=True, kw_only=True)
class ModelResult:
    """What a command found in one model."""

    path: str
    """The model's file, or `-` for standard input."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """The findings about the model; any status but `ok` comes with one that says why."""
    pinnable: Hidden[Pinnable | None] = None  # None if the model was not read
    fails_gate: Hidden[bool] = False  # set by the command line, which has the gate
    folder: Omitted[str | None] = None
    """The export's folder that this file was examined as a part of."""
    # The drawing of the model for an HTML page.
    portrait: Hidden[Portrait | None] = field(default=None, compare=False, repr=False)

    @property
    def errors(self) -> list[Diagnostic]:
        return [d for d in self.diagnostics if d.severity is Severity.ERROR]

    @property
    def standing(self) -> str:
        """The status for a reader, who must not see "ok" beside a gate that fails."""
        return "fails the gate" if self.ok and self.fails_gate else self.status.value

    def has(self, *rules: Rule) -> bool:
        return any(d.rule == rule.name for d in self.diagnostics for rule in rules)

    @exported
    def status(self) -> Status:
        """What came of examining the model."""
        for rule, status in _STATUS_RULES.items():
            if self.has(rule):
                return status
        return Status.FAILED if self.errors else Status.OK

    @property
    def ok(self) -> bool:
        return self.status is Status.OK

    def to_json(self) -> dict[str, Any]:
        """The model's entry in the JSON report."""
        entry: dict[str, Any] = to_json(self)
        return entry


def in_file(name: str, at: Location) -> Location:
    """A place in the file `name`, as it is seen from the file's folder."""
    graph = f"{name}/{at.graph}" if at.graph else name
    trail = at.trail or ((f"`{at.value}`",) if at.value else ())
    return at._replace(graph=graph, trail=(name, *trail))


def joined(path: str, files: Iterable[ModelResult]) -> ModelResult:
    """One result for a folder, with the diagnostics of all its files."""
    diagnostics = (
        replace(found, location=in_file(PurePath(file.path).name, found.location))
        for file in files
        for found in file.diagnostics
    )
    gravest_first = sorted(diagnostics, key=lambda found: [*Severity].index(found.severity))
    return ModelResult(path=path, diagnostics=tuple(gravest_first))


TargetVerdict = Literal["yes", "no", "doubtful", "not fully checked"]


@dataclass(frozen=True, kw_only=True)
class CheckResult(ModelResult):
    """What `check` gives for one model."""

    fixed: Omitted[tuple[Diagnostic, ...]] = ()
    """The findings that `--fix` repaired, or with `--diff` those that it would repair."""
    diff: Omitted[str | None] = None
    """With `--diff`, the changes that the fixes would make, as text."""
    targets: Hidden[tuple[str, ...]] = ()  # the labels of the targets that the model was held to
    baselined: Omitted[Count] = 0
    """How many findings the baseline hides."""
    # The other files that the result rests on, for the cache. None if it must not be kept.
    data_files: Hidden[tuple[str, ...] | None] = None
    # The bytes that the result rests on, each as a file, an offset and a length.
    read: Hidden[tuple[tuple[str, int, int], ...]] = ()

    def verdict(self, target: str) -> TargetVerdict:
        """Whether the model will run on a target. A fault of the model itself fails them all."""
        own = [d for d in self.diagnostics if d.target == target]
        if any(d.target in (None, target) for d in self.errors):
            return "no"
        if any(d.severity is Severity.WARNING for d in own):
            return "doubtful"
        return "not fully checked" if any(d.unchecked for d in own) else "yes"

    @exported
    def verdicts(self) -> Omitted[Annotated[dict[str, TargetVerdict] | None, Key("targets")]]:
        """With `--target`, whether the model will run on each target."""
        return {target: self.verdict(target) for target in self.targets} or None
