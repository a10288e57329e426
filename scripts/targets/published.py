"""The facts of runtimes that cannot be run here, from their published lists.

A file in lists/ holds what no package ships in a form that a program can read:

    [kernels]       the types, or "" for any = the operators; `Name:16` has no later version
    [other_types]   the same, for the operators of a package's list that do not take its `types`
    [forms]         the operators = the forms that are refused, each features joined by commas
    [restrictions]  names = those of onnxdoctor/targets/restrictions/ that hold
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from onnxdoctor.model import schemas
from onnxdoctor.model.release_table import operator_key
from onnxdoctor.targets.kernels import DATA
from onnxdoctor.targets.restrictions import RESTRICTIONS
from scripts.targets.installed import Installed
from scripts.targets.writing import Fact

ANY_LATER = 999  # unlike a registry's open end, a list's `13+` is said of later versions too


def notes(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).with_name("lists") / f"{name}.toml").read_text("utf-8"))


def kernel(operator: str, first: int, last: int, types: str = "") -> Fact:
    kinds = {DATA: "|".join(types.split())} if types else {}
    return Fact("kernels", operator, {"versions": [first, last], "types": kinds})


def noted(name: str) -> Iterator[Fact]:
    content = notes(name)
    for types, operators in content.get("kernels", {}).items():
        for operator, _, last in (word.partition(":") for word in operators.split()):
            yield kernel(operator, 1, int(last or content.get("newest_opset", ANY_LATER)), types)
    for operators, forms in content.get("forms", {}).items():
        for operator in operators.split():
            yield from (Fact("forms", operator, {"features": form.split(", ")}) for form in forms)
    for restriction in content.get("restrictions", {}).get("names", "").split():
        for operator in RESTRICTIONS[restriction].operators:
            yield Fact("restrictions", operator, {"name": restriction})


def _cells(paths: Iterable[Path]) -> list[list[str]]:
    lines = (line for path in paths for line in path.read_text("utf-8").splitlines())
    return [[cell.strip() for cell in line.split("|")[1:]] for line in lines if line[:1] == "|"]


def mobile(name: str, runtime: Installed) -> Iterator[Fact]:
    folder = runtime.folder / "onnxruntime/tools/mobile_helpers"
    spelled = {known.lower(): known for known in schemas.standard_names()}  # it has `Argmax`
    content = notes(name)
    types = {op: kinds for kinds, ops in content["other_types"].items() for op in ops.split()}
    for first, *_ in _cells(folder.glob(f"{name}_supported_*ops.md")):
        if found := re.fullmatch(r"(ai\.onnx|com\.microsoft)[:.](\w+)", first):
            domain = found[1].removeprefix("ai.onnx")
            key = operator_key(domain, spelled.get(found[2].lower(), found[2]))
            yield kernel(key, 1, ANY_LATER, types.get(key, content["types"]))
    yield from noted(name)


def browser(name: str, runtime: Installed) -> Iterator[Fact]:
    content = notes(name)
    path = runtime.folder / f"node_modules/onnxruntime-web/docs/{name}-operators.md"
    for first, versions, *_ in _cells([path])[2:]:
        plain = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", f"{first} {versions}")  # without the links
        operator, _, versions = plain.partition(" ")
        for domain, spans in re.findall(r"([a-z.]+)\((.*?)\)", versions) or [("", versions)]:
            key = operator_key(domain.removeprefix("ai.onnx"), operator)
            types = "" if key in content.get("any_type", "").split() else content["types"]
            if (numbers := re.findall(r"\d+", spans)) and not domain.startswith("com.ms."):
                last = ANY_LATER if spans.endswith("+") else int(numbers[-1])
                yield kernel(key, int(numbers[0]), last, types)
    yield from noted(name)
