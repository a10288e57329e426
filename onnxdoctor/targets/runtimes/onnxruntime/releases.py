"""The newest IR version and opsets that each onnxruntime release loads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from onnxdoctor.model import schemas
from onnxdoctor.model.graph import Model
from onnxdoctor.model.release_table import Release
from onnxdoctor.targets.target import Concern, Remark, Stamp, not_checked


class Versions(NamedTuple):
    ir: int
    opset: int
    ml: int

    @property
    def opsets(self) -> dict[str, int]:
        return {"": self.opset, schemas.ML: self.ml, schemas.MICROSOFT: 1}


# Each row holds until the next. Up to 1.14 they are from onnxruntime's compatibility page; the
# later ones are the highest stamps that its wheels load.
_RELEASES = {
    Release(1, 6): Versions(7, 13, 2),
    Release(1, 8): Versions(7, 14, 2),
    Release(1, 9): Versions(8, 15, 2),
    Release(1, 11): Versions(8, 16, 2),
    Release(1, 12): Versions(8, 17, 3),
    Release(1, 14): Versions(8, 18, 3),
    Release(1, 15): Versions(9, 19, 3),
    Release(1, 17): Versions(9, 20, 4),
    Release(1, 18): Versions(10, 21, 5),
    Release(1, 21): Versions(10, 22, 5),
    Release(1, 23): Versions(11, 23, 5),
    Release(1, 24): Versions(13, 25, 5),
    Release(1, 25): Versions(13, 26, 5),
    Release(1, 32): Versions(14, 28, 5),
}


def limits(release: Release) -> Versions | None:
    if min(_RELEASES) <= release <= max(_RELEASES):
        return _RELEASES[max(known for known in _RELEASES if known <= release)]
    return None


def oldest_for(model: Model) -> Release | None:
    return next((release for release, most in _RELEASES.items() if not _excess(model, most)), None)


def _excess(model: Model, most: Versions) -> list[tuple[str, int, Stamp]]:
    stamps = [("IR version", model.proto.ir_version, Stamp(None, most.ir))]
    for domain, limit in most.opsets.items():
        have = max(graph.opsets.get(domain, 0) for graph in (model.main, *model.functions.values()))
        stamps.append((f"{domain} opset".lstrip(), have, Stamp(domain, limit)))
    return [(what, have, limit) for what, have, limit in stamps if have > limit.version]


def too_new(model: Model, release: Release, label: str) -> Iterator[Remark]:
    if (most := limits(release)) is None:
        yield not_checked("IR version and opsets", f"the limits of {label} are not known")
        return
    oldest = oldest_for(model)
    newer = f", or use onnxruntime {oldest} or later" if oldest else ""
    for what, have, stamp in _excess(model, most):
        limit = stamp.version
        message = f"{label} loads {what} {limit} at most, and the model has {have}"
        yield Remark(Concern.VERSION, message, f"export with {what} {limit}{newer}", stamp=stamp)
