"""A rule is one file, `rules/FAMILY/NAME.py` in the layer that raises it.

The file's docstring is its page, and the Rule has its name in capitals.
"""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from onnxdoctor.core.diagnostics import FixKind, Severity

ERROR, WARNING, INFO = Severity.ERROR, Severity.WARNING, Severity.INFO


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    module: str  # `__name__`, which gives its name, its family and its page
    severity: Severity
    check: Callable[..., Iterable[Any]] | None = None  # from a Subject to its Findings
    fix: Callable[..., None] | None = None  # edits a Model, given the Findings that have a detail
    # From a ProbeContext to a Finding, or to a sentence that says what held.
    probe: Callable[..., Any] | None = None
    explain: Callable[..., Iterable[Any]] | None = None  # from a Profiled run to its Findings
    order: int = 0  # probes and explanations go from the lowest to the highest, and then by name
    # From a Subject and a Finding to Cures, the best first. Only a run can verify a cure, so only
    # `repair` applies one. A long search yields None between its steps, so that the caller can
    # check the time. For a rule that no edit can cure, this is a string that says why.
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
    def fix_kind(self) -> FixKind | None:
        return None if self.fix is None else "safe" if self.safe else "unsafe"

    def __repr__(self) -> str:
        return f"<rule {self.name}>"
