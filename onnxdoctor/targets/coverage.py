"""What one release of a runtime takes, according to its table."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from onnxdoctor.model.release_table import Release, ReleaseTable, load_table
from onnxdoctor.support.wording import series
from onnxdoctor.targets.features import Feature, features_of
from onnxdoctor.targets.kernels import Kernel, missing_kernel
from onnxdoctor.targets.obstacle import Obstacle
from onnxdoctor.targets.operation import Operation
from onnxdoctor.targets.restrictions import RESTRICTIONS
from onnxdoctor.targets.target import Remark, not_checked

TABLES = Path(__file__).with_name("tables")


class Coverage:
    def __init__(self, table: ReleaseTable, wanted: Release | None) -> None:
        self.table, self.release = table, table.nearest(wanted)
        self.is_exact = wanted in (None, self.release)

    @staticmethod
    def named(name: str, wanted: Release | None) -> Coverage:
        return Coverage(load_table(TABLES / f"{name}.json"), wanted)

    @property
    def documented(self) -> str:
        return f"this rests on {self.table.source}, release {self.release}, not on a run"

    @property
    def inexact(self) -> str | None:
        """Why a measurement is no proof, if it is none."""
        return None if self.is_exact else f"this was measured on release {self.release}"

    @property
    def never_run(self) -> Remark:
        why = f"the target is judged only by {self.table.source}, release {self.release}"
        return not_checked("unlisted refusals", why)

    def facts(self, section: str, operation: Operation) -> list[Any]:
        return self.table.facts(section, operation.key, self.release)

    def kernels(self, operation: Operation) -> list[Kernel]:
        return list(map(Kernel.of, self.facts("kernels", operation)))

    def obstacle(self, operation: Operation) -> Obstacle | None:
        missing = missing_kernel(self.kernels(operation), operation, operation.slots)
        return missing or self.refusal(operation)

    def refusal(self, operation: Operation) -> Obstacle | None:
        """Of a node that has a kernel."""
        for fact in self.facts("restrictions", operation):
            restriction = RESTRICTIONS[fact["name"]]
            if restriction.applies(operation):
                what = f"{operation.name} {restriction.what}"
                return _obstacle(what, restriction.remedy, fact)
        forms = [f for f in self.facts("forms", operation) if _covers(f, operation.since)]
        present = features_of(operation) if forms else frozenset()
        for fact in forms:
            if present.issuperset(form := list(map(Feature.parse, fact["features"]))):
                return _refused_form(operation, form, fact)
        return None


def _covers(fact: dict[str, Any], since: int) -> bool:
    return since in fact.get("versions", [since])


def _refused_form(operation: Operation, form: list[Feature], fact: dict[str, Any]) -> Obstacle:
    if not form:
        what = f"{operation.name} at version {operation.since}"
        return _obstacle(what, "export at another opset, or express it with other operators", fact)
    what = f"{operation.name} with {series(feature.description for feature in form)}"
    marked = next((s.position for s in operation.slots if s.parameter.name == form[0].name), None)
    found = _obstacle(what, form[0].remedy(fact.get("others", ())), fact)
    return found._replace(marked=marked if form[0].kind == "type" else None)


def _obstacle(what: str, remedy: str, fact: dict[str, Any]) -> Obstacle:
    if fact.get("when") == "run":
        return Obstacle(f"fails to run {what}", remedy, when_run=True)
    return Obstacle(f"refuses {what}", remedy)
