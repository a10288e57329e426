"""Runs sessions in a Node process, by exchanging messages with driver.cjs.

A message is the number of its parts, and then each part's length and bytes. The first part is JSON.
The other parts are the raw bytes of a model or of tensors, so that no element is rounded on the
way.
"""

from __future__ import annotations

import json
import struct
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from onnxdoctor.core.valuetypes import TensorType
from onnxdoctor.model import dtypes, reader
from onnxdoctor.model.arrays import Array, dtype_of, from_array, to_array
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.ort_format import is_ort_format
from onnxdoctor.model.tensors import data_locations
from onnxdoctor.model.types import declared_types
from onnxdoctor.runtime.values import Value
from onnxdoctor.runtime.worker.hosted import Host
from onnxdoctor.runtime.worker.messages import Portable
from onnxdoctor.runtime.worker.portable import received, with_its_weights
from onnxdoctor.support.worker import WorkerEndedError
from onnxdoctor.targets.runtimes.onnxruntime_web import FED, RETURNED

_LENGTH = struct.Struct("<Q")
_LEVELS = {"none": "disabled"}  # the other optimisation levels have the same names as ours


class Node(Host):
    def __init__(self, package: Path, threads: int) -> None:
        super().__init__()
        command = ["node", str(Path(__file__).with_name("driver.cjs")), str(package), str(threads)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, method: str, key: int, *arguments: Any) -> Any:
        match method, arguments:
            case "open", (model, options):
                self._open(key, model, options)
            case "close", _:
                self._ask({"method": method, "key": key})
            case "run", (feeds,):
                answer, parts = self._run(key, feeds, 0)
                return {name: _decoded(form, parts) for name, form in answer["outputs"].items()}
            case "time_runs", (feeds, runs):
                return self._run(key, feeds, runs)[0]["seconds"]
            case _:
                return []  # for `time_nodes`: onnxruntime-web has no profiler that Node can read
        return None

    def _open(self, key: int, model: Portable, options: Mapping[str, Any]) -> None:
        """Opens a session. A model's file is loaded as a web page would have to load it, with each
        data file passed as `externalData`."""
        _require_carried(received(model))
        level = _LEVELS.get(options["optimization"], options["optimization"])
        request: dict[str, Any] = {"method": "open", "key": key, "level": level}
        if model.path is None:
            self._ask(request, [with_its_weights(model).proto.SerializeToString()])
            return
        path = Path(model.path)
        names = [] if is_ort_format(path) else data_locations(reader.read(path))
        self._ask(request | {"path": model.path, "data": {n: str(path.parent / n) for n in names}})

    def _run(self, key: int, feeds: Mapping[str, Value], runs: int) -> tuple[Any, list[bytes]]:
        parts: list[bytes] = []
        forms = {name: _encoded(name, value, parts) for name, value in feeds.items()}
        return self._ask({"method": "run", "key": key, "feeds": forms, "runs": runs}, parts)

    def _ask(self, request: dict[str, Any], parts: Sequence[bytes] = ()) -> tuple[Any, list[bytes]]:
        questions, answers = self._process.stdin, self._process.stdout
        assert questions is not None and answers is not None
        with suppress(OSError):  # a dead process shows when its answer is read
            questions.write(_LENGTH.pack(1 + len(parts)))
            for part in (json.dumps(request).encode(), *parts):
                questions.writelines((_LENGTH.pack(len(part)), part))
            questions.flush()
        try:
            head, *rest = (answers.read(_length(answers)) for _ in range(_length(answers)))
        except struct.error:
            raise WorkerEndedError(f"exited with status {self._process.wait()}") from None
        answer = json.loads(head)
        if answer.get("is_fatal"):
            self._process.kill()
            self._process.wait()
            raise WorkerEndedError(f"stopped in WebAssembly: {answer['error']}")
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer, rest


def _require_carried(model: Model) -> None:
    """Raises TypeError if JavaScript cannot pass the type of one of the inputs or outputs.

    onnxruntime-web would load such a model, but every run of it would fail.
    """
    main = model.main
    for role, names, carried in (
        ("input", main.required_inputs, FED),
        ("output", main.outputs, RETURNED),
    ):
        for name, kind in declared_types(main, role).items():
            is_carried = isinstance(kind, TensorType) and kind.dtype in (None, *carried)
            if name in names and kind is not None and not is_carried:
                raise TypeError(f"JavaScript cannot carry the {role} `{name}`, of type {kind}")


def _length(stream: IO[bytes]) -> int:
    return int(_LENGTH.unpack(stream.read(_LENGTH.size))[0])


def _encoded(name: str, value: Value, parts: list[bytes]) -> dict[str, Any]:
    if not isinstance(value, np.ndarray):
        raise TypeError(f"JavaScript can pass only tensors, and `{name}` is none")
    form = {"dtype": dtype_of(value), "shape": value.shape}
    if value.dtype == object:
        return form | {"texts": value.ravel().tolist()}
    parts.append(from_array(value).raw_data)
    return form | {"part": len(parts) - 1}


def _decoded(form: Mapping[str, Any], parts: Sequence[bytes]) -> Array:
    if "texts" in form:
        return np.array(form["texts"], object).reshape(form["shape"])
    code = dtypes.BY_NAME[form["dtype"]].code
    return to_array(
        pb.TensorProto(dims=form["shape"], data_type=code, raw_data=parts[form["part"]])
    )
