"""`onnxdoctor.check`."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from onnxdoctor.api import arguments, folders
from onnxdoctor.api.arguments import Dims, File, Files, Names, Shapes, access, in_keywords
from onnxdoctor.api.configuration import Configured
from onnxdoctor.api.showing import ShownModel
from onnxdoctor.batch.baseline import Baseline
from onnxdoctor.commands import check as command
from onnxdoctor.commands.guard import guard
from onnxdoctor.commands.usage import require_for_check
from onnxdoctor.core import results
from onnxdoctor.core.settings import Settings
from onnxdoctor.model.reader import Source
from onnxdoctor.report.view import View
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.targets.names import parse_targets


@dataclass(frozen=True, kw_only=True, repr=False)
class CheckResult(ShownModel, results.CheckResult):
    """Every fault that was found, and those that were fixed."""


@in_keywords
def check(
    model: Source,
    *,
    variant: str | None = None,
    select: Names | None = None,
    extend_select: Names = (),
    ignore: Names = (),
    dims: Dims = None,
    input_shapes: Shapes = None,
    target: Names | None = None,
    weights: bool = False,
    tracked: bool = False,
    ignore_declared: bool = False,
    custom_ops: Files = (),
    config: File | None = None,
    fix: bool = False,
    unsafe_fixes: bool = False,
    diff: bool = False,
    output: File | None = None,
    baseline: File | None = None,
    write_baseline: File | None = None,
    fail_on: str | None = None,
    all: bool = False,  # noqa: A002 - each is named after its option
) -> CheckResult:
    """Find every fault in a file, a folder, bytes or a ModelProto. Wrong usage is a DoctorError."""
    own = arguments.settings(
        dims,
        input_shapes,
        custom_ops,
        fail_on,
        selection=(arguments.selection(select, extend_select, ignore),),
        targets=parse_targets(target or ()),
        weights=weights,
        tracked=tracked,
        ignore_declared=ignore_declared,
    )
    configured = Configured(config)
    files = folders.Files(model, variant)
    files.require_one(output=output)
    fixed = arguments.file("output", output)
    old, new = (
        arguments.file("baseline", baseline),
        arguments.file("write_baseline", write_baseline),
    )
    is_file = isinstance(model, str | os.PathLike) and not Path(model).is_fifo()
    require_for_check(fix=fix, unsafe=unsafe_fixes, diff=diff, output=fixed, baselines=(old, new))
    if fix and not (diff or fixed or is_file):
        raise DoctorError("only a file can be fixed in place; add `output`")
    guard(
        [*arguments.reads(own, *files.models), *configured.reads, *access("baseline", old)],
        [
            *access("output", fixed, is_model=True, in_place=True),
            *access("write_baseline", new, is_baseline=True),
        ],
    )
    known = Baseline.read(old) if old else Baseline.to_update(new) if new else None
    fixing = command.Fixing(unsafe_fixes, diff, fixed) if fix or diff else None

    def work(source: Source, settings: Settings) -> results.ModelResult:
        result = command.check(source, settings, fixing)
        if known is None:
            return result
        return known.adopt(result, settings) if new else known.without_known(result)

    result, each = files.examine(work, lambda m: configured.under(own, m, fail_on), own)
    if known and new:
        known.write()
    return CheckResult.of(result, View("check", everything=all), files=each)
