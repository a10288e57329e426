"""The models that the runtimes are tried on."""

from __future__ import annotations

import pickle
import random
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

from onnxdoctor.model import schemas
from scripts.targets import WORK, variants, written
from scripts.targets.case import Case

PER_VERSION = 8  # cases of one operator that are tried at each of its versions
VARIED = 3  # of those, the ones whose attributes are varied
COMMON_TYPES = ("float16", "float64", "int32", "int64", "uint8")  # tried on a second case
HELD_OUT = 3000


def _kept(name: str, make: Callable[[], Iterable[Case]]) -> list[Case]:
    path = WORK / "cases" / f"{name}-onnx-{onnx.__version__}.pickle"
    if not path.exists():
        with warnings.catch_warnings(action="ignore"):
            content = pickle.dumps(list(make()))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return pickle.loads(path.read_bytes())


def _valid(cases: Iterable[Case]) -> Iterator[Case]:
    return filter(None, map(variants.settled, cases))


def _plain(value: object) -> object:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return None if value is None else np.asarray(value)


def operator_tests() -> list[Case]:
    """Those of the onnx wheel, as they are."""

    def make() -> Iterator[Case]:
        for test in collect_testcases(None):
            names = [declared.name for declared in test.model.graph.input]
            feeds = dict(zip(names, map(_plain, test.data_sets[0][0]), strict=False))
            yield Case(test.name, test.model.SerializeToString(), feeds)

    return _kept("operators", make)


def _singles() -> dict[tuple[str, str], list[Case]]:
    """The operator tests of one node, by operator, with the plainest first."""
    found = defaultdict(list)
    for case in sorted(operator_tests(), key=lambda case: (len(case.name), case.name)):
        nodes = case.model.graph.node
        if len(nodes) == 1 and "expanded" not in case.name:
            found[nodes[0].domain, nodes[0].op_type].append(case)
    return found


def _opsets(domain: str, name: str) -> list[int]:
    """One for each version of an operator. A function's body can be outdated by the next."""
    oldest = 1 if domain else variants.OLDEST_OPSET
    history, newest = schemas.history(domain, name), schemas.latest_opsets()[domain]
    later = {min(schema.since + 1, newest) for schema in history if schema.native.has_function}
    return sorted({max(schema.since, oldest) for schema in history} | later)


def _is_float32(value: object) -> bool:
    return getattr(value, "dtype", None) == np.float32


def _varied(cases: list[Case], opset: int) -> Iterator[Case]:
    stamped = list(_valid(variants.at_opset(case, opset) for case in cases))
    stamped.sort(key=lambda case: not any(map(_is_float32, case.feeds.values())))
    spread = stamped[:: max(len(stamped) // PER_VERSION, 1)]
    yield from spread
    frozen = [variants.with_constants(case) if len(case.feeds) > 1 else case for case in spread]
    yield from _valid(case for case in frozen if case.name.endswith("constants"))
    yield from _valid(map(variants.with_dynamic_sizes, frozen))
    for case in frozen[:: max(len(frozen) // VARIED, 1)][:VARIED]:
        yield from _valid(variants.with_other_attributes(case))
    for case in frozen[:1]:
        yield from _valid(variants.in_other_types(case))
    for case in frozen[1:][-1:]:
        yield from _valid(variants.in_other_types(case, COMMON_TYPES))
    for case in frozen[:3]:
        yield from _valid(variants.in_other_floats(case))


def single_changes() -> list[Case]:
    """The operator tests at each version, and those with one thing changed."""

    def make() -> Iterator[Case]:
        for key, cases in _singles().items():
            for opset in _opsets(*key):
                yield from _varied(cases, opset)

    return _kept("variants", make)


def held_out(seed: int) -> list[Case]:
    """Operator tests with several changes at random. No table is made from these."""

    def make() -> Iterator[Case]:
        chance, groups, seen = random.Random(seed), list(_singles().items()), set[bytes]()
        seen.update(case.content for case in single_changes())
        count = 0
        while count < HELD_OUT:
            (domain, name), cases = chance.choice(groups)
            newest = schemas.latest_opsets()[domain]
            opset = chance.randint(min(_opsets(domain, name) or [newest]), newest)
            case = variants.at_opset(chance.choice(cases), opset)
            if chance.random() < 0.6:
                case = variants.with_constants(case)
            if chance.random() < 0.3:
                case = variants.with_dynamic_sizes(case)
            for change in (variants.with_other_attributes, variants.in_other_types):
                if chance.random() < 0.6:
                    case = chance.choice([*change(case)] or [case])
            if (valid := variants.settled(case)) and valid.content not in seen:
                seen.add(valid.content)
                count += 1
                yield valid

    return _kept(f"held-out-{seed}", make)


def exported(folder: Path) -> list[Case]:
    """The models of a folder on generated inputs, and each in float16 and float64."""

    def make() -> Iterator[Case]:
        for path in sorted(folder.glob("*.onnx")):
            with tempfile.TemporaryDirectory() as scratch:
                saved = Path(scratch, "inputs.npz")
                command = [sys.executable, "-m", "onnxdoctor", "run", path, "--save-inputs", saved]
                subprocess.run(command, check=True, capture_output=True)
                feeds = dict(np.load(saved))
            yield (case := Case(path.stem, onnx.load(path).SerializeToString(), feeds))
            yield from _valid(variants.with_floats_as(case, t) for t in ("float16", "float64"))

    return _kept(f"exported-{folder.resolve().name}", make)


def for_tables(folder: Path | None) -> list[Case]:
    models = exported(folder) if folder else []
    return [*operator_tests(), *single_changes(), *_valid(written.cases()), *models]
