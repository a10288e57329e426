"""Works out from two models' graphs the Policy by which each of their values is judged."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property, reduce

from onnxdoctor.comparison import policy
from onnxdoctor.comparison.judge import compare_inner
from onnxdoctor.comparison.policy import BY_DTYPE, Meaning, Policy, Precision, coarsest
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.settings import Gates, StatedRoles
from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.axes import dtype_in, shape_in
from onnxdoctor.inference.dataflow import in_main, merged, propagate, random_in_main
from onnxdoctor.inference.quantised import bits_of, is_quantised
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.roles import Roles
from onnxdoctor.inference.roles.outputs import class_axes, is_label, is_rounded_float
from onnxdoctor.inference.values import Value as Inferred
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.values import Value


@dataclass
class Pair:
    """The two models of a comparison. `a` and `b` are the same if one model is run in two ways."""

    a: Analysis
    b: Analysis
    tolerance: Tolerance = Tolerance()  # noqa: RUF009 - it is immutable
    gates: Gates = Gates()  # noqa: RUF009 - immutable; these come from the command line
    configured: Mapping[str, Gates] = field(default_factory=dict)  # keyed by a glob of output names
    roles: StatedRoles | None = None

    @property
    def is_one_model(self) -> bool:
        return self.a.model is self.b.model

    @cached_property
    def _precisions(self) -> list[dict[str, frozenset[Precision]]]:
        return [_precisions(side) for side in ([self.a] if self.is_one_model else [self.a, self.b])]

    @cached_property
    def _random(self) -> list[dict[str, str]]:
        return [
            {
                name: min(nodes, key=lambda node: (node.index, node.graph.path)).label
                for name, nodes in random_in_main(side).items()
            }
            for side in ([self.a] if self.is_one_model else [self.a, self.b])
        ]

    @cached_property
    def _coarseness(self) -> tuple[tuple[int, int], ...]:
        return _coarseness(self.a), _coarseness(self.b)

    @property
    def differs_in_precision(self) -> bool:
        return not self.is_one_model and self._coarseness[0] != self._coarseness[1]

    @property
    def second_is_coarser(self) -> bool:
        """Whether the second model has more quantised nodes, or more 16-bit nodes, than the
        first."""
        return any(ours < theirs for ours, theirs in zip(*self._coarseness, strict=True))

    def gates_of(self, output: str) -> Gates:
        """Returns an output's gates. The command line takes precedence, then the configuration for
        the output's exact name, then the last pattern that matches."""
        fitting = [gates for glob, gates in self.configured.items() if fnmatchcase(output, glob)]
        own = self.configured.get(output, Gates())
        return reduce(Gates.over, reversed(fitting), self.gates.over(own))

    @cached_property
    def class_axes(self) -> dict[str, int]:
        """The class axis of each of the first model's outputs that hold scores."""
        outputs = self.a.model.main.outputs
        gated = [name for name in outputs if self.gates_of(name).min_top1 is not None]
        own = [name for name in gated if self.configured.get(name, Gates()).min_top1 is not None]
        found = class_axes(self.a, own)
        return class_axes(self.a, outputs[:1]) if gated and not found else found

    @cached_property
    def _caches(self) -> set[str]:
        return Roles(self.a, self.roles).cache_outputs

    def is_random(self, name: str, twin: str | None = None) -> bool:
        return name in self._random[0] or (twin or name) in self._random[-1]

    def inner_policy(self, name: str, twin: str | None = None) -> Policy:
        """Returns the policy for any value of the first model.

        `twin` is the value's name in the second model, if that is different.
        """
        used = (*self._precisions[0].get(name, ()), *self._precisions[-1].get(twin or name, ()))
        return Policy(coarsest(*used), self.tolerance, any_width=not self.is_one_model)

    def policy(self, name: str, twin: str | None = None) -> Policy:
        """Returns the policy for an output, which adds its gates and meaning to `inner_policy`."""
        rules, value = self.inner_policy(name, twin), self.a.value(self.a.model.main, name)
        shape = shape_in(value)
        free = tuple(axis for axis, size in enumerate(shape) if not isinstance(size, int))
        return replace(
            rules,
            gates=self.gates_of(name),
            is_copy=rules.precision.is_reduced and self.differs_in_precision,
            meaning=self._meaning(name, value),
            class_axis=self.class_axes.get(name, -1),
            free_axes=free if 0 < len(free) < len(shape) else (0,),
            random=(self._random[0].get(name), self._random[-1].get(twin or name)),
        )

    def _meaning(self, name: str, value: Inferred | None) -> Meaning:
        if name in self.class_axes:
            return Meaning.SCORES
        if value and is_label(value):
            return Meaning.LABELS
        if value and is_rounded_float(value):
            return Meaning.LEVELS
        return Meaning.CACHE if name in self._caches else Meaning.NUMBERS

    def inner(self, names: tuple[str, str], a: Value, b: Value) -> Comparison:
        """Returns a quick verdict on an inner value, which has these `names` in the two models."""
        return on_second_side(compare_inner(b, a, self.inner_policy(*names)))


def on_second_side(found: Comparison) -> Comparison:
    """Rewords a comparison's detail to say that it describes the second side's value."""
    is_one_sided = found.detail and found.aspect not in ("randomness", "run")
    return replace(found, detail=f"on the second side, {found.detail}") if is_one_sided else found


def _precisions(analysis: Analysis) -> dict[str, frozenset[Precision]]:
    """Returns, for each value of the main graph, the precisions that were used to compute it."""

    def own(value: Inferred | None) -> frozenset[Precision]:
        return frozenset(filter(None, [BY_DTYPE.get(dtype_in(value))]))

    def step(visit: Visit, operands: Sequence[frozenset[Precision]]) -> frozenset[Precision]:
        if traits_of(visit.node).reads_shape_only:
            return frozenset()
        found = merged((*operands, *map(own, visit.results)))
        if is_quantised(visit.node):
            bits = bits_of(visit.node, map(dtype_in, visit.operands))
            return found | {policy.INT8 if bits > 4 else policy.INT4}
        return found

    return in_main(analysis, propagate(analysis, step, own))


def is_coarse(analysis: Analysis) -> bool:
    """Whether any node is quantised, or computes in 16 bits."""
    return any(_coarseness(analysis))


def _coarseness(analysis: Analysis) -> tuple[int, int]:
    quantised = halves = 0
    for visit in analysis.visits():
        if is_quantised(visit.node):
            quantised += 1
        elif visit.node.op_type == "Cast" or not traits_of(visit.node).rearranges:
            halves += any(dtype_in(v) in ("float16", "bfloat16") for v in visit.results)
    return quantised, halves
