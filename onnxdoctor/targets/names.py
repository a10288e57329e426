"""Reads what `--target` says. That loads no runtime's table, and no onnx."""

import re
from collections.abc import Iterable
from pathlib import Path

from onnxdoctor.core.target_names import TargetName, provider_name
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import series

_WEB_BACKENDS = ("wasm", "webgpu", "webgl")  # the first is the default
_RUNTIMES = sorted(
    path.stem.replace("_", "-")
    for path in Path(__file__).with_name("runtimes").iterdir()
    if path.name[0].isalpha()
)


_SHORT_NAMES = {
    **{name: f"onnxruntime:{name}" for name in ("coreml", "cuda", "qnn", "nnapi", "directml")},
    "web": "onnxruntime-web:wasm",
    **{name: f"onnxruntime-web:{name}" for name in _WEB_BACKENDS},
}


def _in_full(text: str) -> str:
    """`coreml==1.20` as `onnxruntime==1.20:coreml`."""
    name, sign, version = text.strip().partition("==")
    runtime, _, provider = _SHORT_NAMES.get(name.lower(), "").partition(":")
    return f"{runtime}{sign}{version}:{provider}" if runtime else text.strip()


def parse_target(text: str) -> TargetName:
    match = re.fullmatch(
        r"([a-z-]+)(?:==(\d{1,4})\.(\d{1,4})(?:\.\d+)?)?(?::(\w+))?", _in_full(text)
    )
    if match is None or match[1] not in _RUNTIMES:
        raise DoctorError(
            f"`{text}` is not a target; write {'|'.join(_RUNTIMES)}[==VERSION][:PROVIDER], "
            f"as in onnxruntime==1.18:CUDA, or {series(_SHORT_NAMES, 'or', len(_SHORT_NAMES))}"
        )
    version = (int(match[2]), int(match[3])) if match[2] else None
    return TargetName(match[1], version, _provider(match[1], match[4]))


def _provider(runtime: str, given: str | None) -> str:
    if runtime == "onnxruntime":
        return provider_name(given or "CPU")
    choices = _WEB_BACKENDS if runtime == "onnxruntime-web" else ()
    if given is None:
        return next(iter(choices), "")
    if given.lower() not in choices:
        takes = series(choices, "or") or "no provider"
        raise DoctorError(f"`{runtime}` takes {takes}, not `{given}`")
    return given.lower()


def parse_targets(given: str | Iterable[str]) -> tuple[TargetName, ...]:
    return tuple(dict.fromkeys(map(parse_target, [given] if isinstance(given, str) else given)))
