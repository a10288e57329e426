"""The newest IR version and opsets that each onnxruntime release loads."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from onnxdoctor.model import schemas
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.ort_api import onnxruntime
from onnxdoctor.settings import Target


class Limits(NamedTuple):
    ir: int
    opset: int
    ml: int


# Each row holds until the next. Up to 1.14 they are from onnxruntime's compatibility page; the
# later ones are the highest stamps that its wheels load.
_RELEASES = {
    (1, 6): Limits(7, 13, 2),
    (1, 8): Limits(7, 14, 2),
    (1, 9): Limits(8, 15, 2),
    (1, 11): Limits(8, 16, 2),
    (1, 12): Limits(8, 17, 3),
    (1, 14): Limits(8, 18, 3),
    (1, 15): Limits(9, 18, 3),
    (1, 16): Limits(9, 19, 3),
    (1, 17): Limits(9, 20, 4),
    (1, 18): Limits(10, 21, 5),
    (1, 21): Limits(10, 22, 5),
    (1, 23): Limits(11, 23, 5),
    (1, 24): Limits(13, 25, 5),
    (1, 25): Limits(13, 26, 5),
    (1, 32): Limits(14, 28, 5),
}
_MAX_PROBES = 20


def installed() -> tuple[int, int]:
    major, minor, *_ = onnxruntime().__version__.split(".")
    return int(major), int(minor)


def label(target: Target) -> str:
    return "onnxruntime {}.{}".format(*target.version or installed())


def limits(target: Target) -> Limits | None:
    version = target.version or installed()
    if min(_RELEASES) <= version <= max(_RELEASES):
        return _RELEASES[max(release for release in _RELEASES if release <= version)]
    return probe() if version == installed() else None


@cache
def probe() -> Limits:
    """The installed build's limits, found by loading a one-node model of our own."""
    found = _RELEASES[min(_RELEASES)]
    for field in Limits._fields:
        for _ in range(_MAX_PROBES):
            higher = found._replace(**{field: getattr(found, field) + 1})
            if not _loads(higher):
                break
            found = higher
    return found


def _loads(stamps: Limits) -> bool:
    model = pb.ModelProto(ir_version=stamps.ir)
    model.opset_import.add(version=stamps.opset)
    model.opset_import.add(domain=schemas.ML, version=stamps.ml)
    model.graph.node.add(op_type="Not", input=["x"], output=["y"])
    model.graph.input.add(name="x").type.tensor_type.elem_type = pb.TensorProto.BOOL
    model.graph.output.add(name="y")
    options = onnxruntime().SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        onnxruntime().InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception:  # noqa: BLE001 - its errors share no narrower base
        return False
    return True


def needed_by(model: Model) -> Limits:
    return Limits(model.proto.ir_version, model.opsets.get("", 0), model.opsets.get(schemas.ML, 0))


def oldest_for(needed: Limits) -> str | None:
    for (major, minor), most in _RELEASES.items():
        if all(have <= limit for have, limit in zip(needed, most, strict=True)):
            return f"{major}.{minor}"
    return None
