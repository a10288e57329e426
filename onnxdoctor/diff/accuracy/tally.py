"""One output's comparisons over the samples, and what the gates say of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import reduce

from onnxdoctor.comparison.judge import pooled
from onnxdoctor.core.comparison import Agreement, Comparison, Ruling, Spread
from onnxdoctor.core.settings import Gates
from onnxdoctor.support.wording import percent


def gates_of(output: str, given: Gates, configured: Mapping[str, Gates]) -> Gates:
    """The command line wins, then the output's own name, then the later pattern."""
    fitting = [gates for glob, gates in configured.items() if fnmatchcase(output, glob)]
    own = configured.get(output, Gates())
    return reduce(Gates.over, reversed(fitting), given.over(own))


@dataclass
class OutputTally:
    samples: dict[str, Comparison] = field(default_factory=dict)

    @property
    def worst(self) -> str:
        return max(self.samples, key=lambda name: badness(self.samples[name]))

    def total(self) -> Comparison:
        worst = self.samples[self.worst]
        measured = [found for found in self.samples.values() if found.is_measured]
        if len(self.samples) == 1 or not worst.is_measured:
            return worst
        scored = [found.agreement for found in measured if found.agreement]
        mean = sum(found.error for found in measured) / len(measured)
        return replace(
            reduce(pooled, (found for found in measured if found is not worst), worst),
            agreement=Agreement(*map(sum, zip(*scored, strict=True))) if scored else None,
            spread=Spread(len(measured), mean, self.worst, worst.error),
        )

    def ruled(self, gates: Gates) -> Comparison:
        """Another shape, or NaN where there was a number, passes no gate."""
        total = self.total()
        if not total.is_measured or not total.is_bounded:
            return total
        if gates._replace(min_top1=gates.min_top1 if total.agreement else None) == Gates():
            return replace(total, ruling=Ruling(None))
        shortfall = "; ".join(self._shortfalls(gates, total))
        return replace(total, ruling=Ruling(not shortfall, shortfall or None))

    def _shortfalls(self, gates: Gates, total: Comparison) -> Iterator[str]:
        if (
            gates.min_top1
            and total.agreement
            and (top1 := total.agreement.means[0]) < gates.min_top1
        ):
            yield f"top-1 agreement is {percent(top1)}, below {percent(gates.min_top1)}"
        measured = {f" on `{n}`" * bool(n): c for n, c in self.samples.items() if c.is_measured}
        # Zeros have no direction: they pass only if the other side has them too.
        cosines = {
            on: float(not c.error) if c.cosine is None else c.cosine for on, c in measured.items()
        }
        on = min(cosines, key=cosines.__getitem__)
        if gates.min_cosine is not None and cosines[on] < gates.min_cosine - 1e-12:
            yield f"the cosine is {cosines[on]:.6f}{on}, below {gates.min_cosine:g}"
        on = max(measured, key=lambda on: measured[on].error)
        if gates.max_error is not None and measured[on].error > gates.max_error:
            yield (
                f"the error is {percent(measured[on].error)}{on}, above {percent(gates.max_error)}"
            )


def badness(found: Comparison) -> tuple[bool, bool, float]:
    return found.match is False, found.match is not None, found.error
