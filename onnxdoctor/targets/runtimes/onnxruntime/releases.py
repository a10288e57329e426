"""The newest IR version and opsets that each onnxruntime release loads."""

from __future__ import annotations

from functools import cache

from onnxdoctor.model import schemas
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.ort_api import onnxruntime
from onnxdoctor.targets.target import Versions

# Each row holds until the next. Up to 1.14 they are from onnxruntime's compatibility page; the
# later ones are the highest stamps that its wheels load.
_RELEASES = {
    (1, 6): Versions(7, 13, 2),
    (1, 8): Versions(7, 14, 2),
    (1, 9): Versions(8, 15, 2),
    (1, 11): Versions(8, 16, 2),
    (1, 12): Versions(8, 17, 3),
    (1, 14): Versions(8, 18, 3),
    (1, 15): Versions(9, 18, 3),
    (1, 16): Versions(9, 19, 3),
    (1, 17): Versions(9, 20, 4),
    (1, 18): Versions(10, 21, 5),
    (1, 21): Versions(10, 22, 5),
    (1, 23): Versions(11, 23, 5),
    (1, 24): Versions(13, 25, 5),
    (1, 25): Versions(13, 26, 5),
    (1, 32): Versions(14, 28, 5),
}
_MAX_PROBES = 20


def installed() -> tuple[int, int]:
    major, minor, *_ = onnxruntime().__version__.split(".")
    return int(major), int(minor)


def label(version: tuple[int, int] | None) -> str:
    return "onnxruntime {}.{}".format(*version or installed())


def limits(version: tuple[int, int] | None) -> Versions | None:
    version = version or installed()
    if min(_RELEASES) <= version <= max(_RELEASES):
        return _RELEASES[max(release for release in _RELEASES if release <= version)]
    return probe() if version == installed() else None


@cache
def probe() -> Versions:
    """The installed build's limits, found by loading a one-node model of our own."""
    found = _RELEASES[min(_RELEASES)]
    for field in Versions._fields:
        for _ in range(_MAX_PROBES):
            higher = found._replace(**{field: getattr(found, field) + 1})
            if not _loads(higher):
                break
            found = higher
    return found


def _loads(stamps: Versions) -> bool:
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


def oldest_for(needed: Versions) -> str | None:
    for (major, minor), most in _RELEASES.items():
        if all(have <= limit for have, limit in zip(needed, most, strict=True)):
            return f"{major}.{minor}"
    return None
