"""A rule is one file, `rules/FAMILY/NAME.py` in the layer that raises it.

The file's docstring is its page, and the Rule has its name in capitals.
"""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from onnxdoctor.core.diagnostics import Severity

ERROR, WARNING, INFO = Severity.ERROR, Severity.WARNING, Severity.INFO


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    module: str  # `__name__`, which gives its name, its family and its page
    severity: Severity
    check: Callable[..., Iterable[Any]] | None = None  # from a Subject to its Findings
    fix: Callable[..., None] | None = None  # edits a Model, given the Findings that have a detail
    # From a ProbeContext to a Finding, or else to what held, in words.
    probe: Callable[..., Any] | None = None
    explain: Callable[..., Iterable[Any]] | None = None  # from a Profiled run to its Findings
    order: int = 0  # probes and explanations go from the lowest to the highest, and then by name
    # What only a run can verify, so only `repair` applies: from a Subject and a Finding to
    # Cures, the best first. A long search gives None between its steps, for the clock to be read.
    # Where no edit can help, this is the reason.
    cure: Callable[..., Iterable[Any]] | str | None = None
    safe: bool = True  # the fix cannot change what a working model computes
    # From a Finding to whether its fix would remove what may be the only sign of a lost part.
    erases: Callable[..., bool] = lambda _: False
    with_infer: bool = False  # `infer` runs the check too, since it explains unknown types
    needs: str | None = None  # the setting without which it finds nothing
    at_load: bool = False  # it keeps a model from loading, whether or not the node would ever run

    @cached_property
    def name(self) -> str:
        return self.module.split(".")[-1].replace("_", "-")

    @cached_property
    def family(self) -> str:
        return self.module.split(".")[-2].replace("_", "-")

    @property
    def page(self) -> str:
        return (sys.modules[self.module].__doc__ or self.name).strip()

    @property
    def summary(self) -> str:
        return self.page.partition("\n")[0]

    @property
    def fix_kind(self) -> str | None:
        return None if self.fix is None else "safe" if self.safe else "unsafe"

    def to_json(self) -> dict[str, Any]:
        named = {"name": self.name, "family": self.family, "severity": self.severity.value}
        mended = {"fix": self.fix_kind, "repair": callable(self.cure)}
        return named | mended | {"summary": self.summary, "page": self.page}

    def __repr__(self) -> str:
        return f"<rule {self.name}>"
