"""`check`: every fault that can be proven without running, and the fixes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from onnxdoctor.commands.common import examine, folder_findings, pinnable, subject_of, with_excerpts
from onnxdoctor.core.diagnostics import Diagnostic
from onnxdoctor.core.results import CheckResult
from onnxdoctor.core.rules.model.not_written import NOT_WRITTEN
from onnxdoctor.core.settings import Settings
from onnxdoctor.inference.protos import is_followed
from onnxdoctor.lint import engine
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import external, tensors, wire
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.model.reader import SMALL_FILE, Source
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.text import printable


class Fixing(NamedTuple):
    unsafe: bool = False
    preview: bool = False  # give a diff, and write nothing
    output: Path | None = None  # None for in place
    in_batch: bool = False  # so a model that cannot be written costs only that one


def check(source: Source, settings: Settings, fixing: Fixing | None = None) -> CheckResult:
    return examine(source, settings, CheckResult, partial(_check, settings, fixing))


def _check(settings: Settings, fixing: Fixing | None, model: Model, path: str) -> CheckResult:
    fixed: list[Diagnostic] = []
    diff, refusals = None, []
    try:
        if fixing is not None:
            model, fixed, diff = _fix(model, path, settings, fixing)
    except DoctorError as error:
        if fixing is None or not fixing.in_batch:
            raise
        refusals = [Finding(NOT_WRITTEN, str(error), "write a copy with -o, or mend that first")]
    subject = subject_of(model, settings)
    misfits, consulted = folder_findings(subject, path)
    data_files = None if settings.excerpts else _data_files(subject)  # the cache has no excerpts
    result = CheckResult(
        path=path,
        diagnostics=engine.diagnose(refusals + misfits + engine.find(subject), settings),
        pinnable=pinnable(subject),
        fixed=tuple(fixed),
        diff=diff,
        targets=tuple(target.label for target in subject.targets),
        data_files=None if data_files is None else (*data_files, *sorted(consulted)),
        read=tuple(_bytes_read(subject)),
    )
    return with_excerpts(result, model, settings, subject.analysis)


def _data_files(subject: Subject) -> tuple[str, ...] | None:
    locations = {external.entries(s.proto).get("location", "") for s in subject.external_tensors}
    if locations and (files := subject.model.data_files):
        try:
            for location in locations:
                files.file(location)
        except external.ExternalDataError:
            return None
    return tuple(sorted(locations))


def _bytes_read(subject: Subject) -> Iterator[tuple[str, int, int]]:
    """The model's file but for its weights, and the tensors whose elements inference may read."""
    model, start, weights = subject.model, 0, []
    is_whole = model.origin.blob.length <= SMALL_FILE
    for stored in subject.external_tensors if is_whole else subject.tensors:
        is_lazy = stored.has_external_data or wire.placeholder(stored.proto.raw_data)
        extent = tensors.raw_extent(stored.proto, model) if is_lazy else None
        if extent is None or not isinstance(extent.source, Path):
            continue
        if is_followed(stored.proto) or stored.sparse:
            yield str(extent.source), extent.offset, extent.length
        if extent.source == model.origin.blob.source:
            weights.append(extent)
    for _, offset, length in (*sorted(weights), (None, model.origin.blob.length, 0)):
        yield str(model.origin.path), start, max(offset - start, 0)
        start = offset + length


def _fix(
    model: Model, path: str, settings: Settings, fixing: Fixing
) -> tuple[Model, list[Diagnostic], str | None]:
    """Gives the model as it now stands on disk."""
    from difflib import unified_diff

    from onnxdoctor.lint.fixer import fix
    from onnxdoctor.model import outline, reader, writer

    repaired, fixed = fix(model, settings, unsafe=fixing.unsafe)
    if fixing.preview:
        if not fixed:
            return model, fixed, ""
        texts = (outline.with_float16_numbers(outline.outline(m)) for m in (model, repaired))
        before, after = (text.splitlines(keepends=True) for text in texts)
        return model, fixed, "".join(unified_diff(before, after, printable(path), printable(path)))
    target = fixing.output or (model.origin.path if fixed else None)
    if target is None:
        return model, fixed, None
    writer.write(repaired, target)
    return reader.read(target) if target.is_file() else repaired, fixed, None
