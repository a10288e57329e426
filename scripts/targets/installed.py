"""A release of a real runtime: installs it in a folder of its own, and tries cases on it."""

from __future__ import annotations

import base64
import json
import os
import select
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx

from onnxdoctor.model import dtypes
from scripts.targets import WORK
from scripts.targets.case import Case
from scripts.targets.cuda_stubs import stubs_for

_FROM_1_16 = [f"1.{minor}" for minor in range(16, 33)]
RELEASES = {
    "onnxruntime": _FROM_1_16,
    # The others crash as they load their CUDA provider over the stand-ins of cuda_stubs.py.
    "onnxruntime-gpu": ["1.17", *_FROM_1_16[_FROM_1_16.index("1.23") :]],
    "onnxruntime-qnn": ["2.7"],  # a plug-in, with release numbers of its own
    "onnxruntime-web": ["1.22", "1.31"],
    "openvino": ["2025.4", "2026.5"],
}
DRIVERS = Path(__file__).with_name("drivers")
PATIENCE = 30  # seconds for one case
_PLAIN = {d.code for d in dtypes.BY_NAME.values() if d.packing or d.name == "string"}


class Answer(NamedTuple):
    outcome: str  # ran; loaded, if the driver cannot feed it; refused; failed, when run; crashed
    said: str

    @property
    def is_refusal(self) -> bool:
        return self.outcome not in ("ran", "loaded")


class Installed(NamedTuple):
    package: str
    release: str

    def __str__(self) -> str:
        return f"{self.package}=={self.release}"

    @property
    def folder(self) -> Path:
        folder = WORK / f"{self.package}-{self.release}"
        if not folder.exists():
            if self.package.endswith("-web"):
                wanted = f"{self.package}@{self.release}"
                command = ["npm", "install", "--ignore-scripts", "--prefix", folder, wanted]
            else:  # with no dependencies, which leaves out OpenVINO's telemetry
                numpy = "numpy<2" if self.release in ("1.16", "1.17", "1.18", "2024.6") else "numpy"
                pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
                command = [*pip, folder, f"{self}.*", numpy, "packaging"]
                if self.package.endswith("-qnn"):
                    command.append(f"onnxruntime=={RELEASES['onnxruntime'][-1]}.*")
            subprocess.run(command, check=True)
        return folder

    def start(self, driver: str) -> subprocess.Popen[str]:
        is_python = driver.endswith(".py")
        paths = {"PYTHONPATH": str(self.folder), "NODE_PATH": str(self.folder / "node_modules")}
        if self.package.endswith("-gpu"):
            paths["LD_LIBRARY_PATH"] = str(stubs_for(self.folder))
        return subprocess.Popen(
            [*([sys.executable, "-S"] if is_python else ["node"]), DRIVERS / driver],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=os.environ | paths | _locales() | {"ORT_DISABLE_TELEMETRY": "1"},
        )

    def answers(self, cases: Iterable[Case]) -> list[Answer]:
        """They are kept on disk, so only new cases are tried."""
        cases, path = list(cases), self.folder / "answers.jsonl"
        lines = path.read_text().splitlines() if path.exists() else []
        known = {key: Answer(*answer) for key, *answer in map(json.loads, lines)}
        fresh = [case for case in cases if case.key not in known]
        with path.open("a", buffering=1) as kept:
            for case, answer in zip(fresh, self._try(fresh), strict=True):
                known[case.key] = answer
                print(json.dumps([case.key, *answer]), file=kept)
        return [known[case.key] for case in cases]

    def _try(self, cases: list[Case]) -> Iterator[Answer]:
        name = self.package.replace("-", "_")
        driver, waiting = next(DRIVERS.glob(f"try_{name}.*")).name, cases[::-1]
        while waiting:  # a crash costs the case in hand, and a new process takes the rest
            with self.start(driver) as process:
                while waiting:
                    print(json.dumps(_request(waiting.pop())), file=process.stdin, flush=True)
                    is_ready = select.select([process.stdout], [], [], PATIENCE)[0]
                    if not (line := is_ready and process.stdout.readline()):
                        yield Answer("crashed", "" if is_ready else "no answer in time")
                        break
                    yield Answer(*json.loads(line))
                process.kill()


def _locales() -> dict[str, str]:
    """StringNormalizer needs en_US. That a machine lacks it is no refusal of the runtime's."""
    link, stand_in = WORK / "locales/en_US.UTF-8", Path("/usr/lib/locale/C.utf8")
    if stand_in.exists() and not link.exists():
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(stand_in)
    return {"LOCPATH": str(link.parent)} if link.exists() else {}


def _request(case: Case) -> dict[str, Any]:
    graph = case.model.graph
    return {
        "model": base64.b64encode(case.content).decode(),
        "feeds": {name: _encode(value) for name, value in case.feeds.items()},
        "is_plain": all(_is_plain(value.type) for value in (*graph.input, *graph.output)),
    }


def _is_plain(kind: onnx.TypeProto) -> bool:
    if kind.optional_type.elem_type.HasField("sequence_type"):  # older bindings cannot feed one
        return False
    if (field := kind.WhichOneof("value")) in ("sequence_type", "optional_type"):
        return _is_plain(getattr(kind, field).elem_type)
    return field != "tensor_type" or kind.tensor_type.elem_type in _PLAIN


def _encode(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value and [_encode(item) for item in value]
    if value.dtype.kind in "OU":
        texts = [t.decode() if isinstance(t, bytes) else str(t) for t in value.flat]
        return {"dtype": "string", "shape": value.shape, "data": texts}
    data = base64.b64encode(onnx.numpy_helper.from_array(value).raw_data).decode()
    return {"dtype": value.dtype.name, "shape": value.shape, "data": data}
