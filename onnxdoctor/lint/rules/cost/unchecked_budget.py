"""A budget in the configuration can be neither confirmed nor refuted.

Work and memory grow with the sizes of the inputs, so a budget for them needs those sizes pinned.
A size that depends on data, or an operator that could not be counted, also leaves it open.

## Example

```toml
[budget]
macs = "1.5G"  # with no `dims`, for a model that takes any batch
```

## How to mend it

Pin the sizes with `dims` or `input-shapes`, or with `--dim`. A custom operator is counted once its
`@op` has `macs`.
"""

from collections.abc import Iterator

from onnxdoctor.core.cost import FIGURES, spelled
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.wording import quoted


def check(subject: Subject) -> Iterator[Finding]:
    from onnxdoctor.inference.cost.total import cost_of  # which few runs need

    cost = cost_of(subject.analysis, subject.roles, in_detail=False)
    for figure, limit in subject.settings.budget.items():
        amount = cost.figures.get(figure)
        least, most = amount.bounds if amount else (0, 0)
        if amount is None or least > limit or (most is not None and most <= limit):
            continue
        if amount.is_whole:
            free = {axis.symbol.name for axis in subject.roles.axes}
            pinnable = [name for name in amount.sizes if name in free]
            reason = f"it depends on {quoted(pinnable or amount.sizes)}"
            cure = "pin the sizes with `dims` or `input-shapes`, or with --dim"
            cure = cure if pinnable else "data decides that size, so measure it with a run"
        else:
            reason = next(entry.reason for entry in cost.uncounted if entry.figure == figure)
            cure = "`onnxdoctor infer --cost` shows what could not be counted"
        yield Finding(
            UNCHECKED_BUDGET,
            f"{FIGURES[figure]}: the budget of {spelled(figure, limit)} was not checked: {reason}",
            cure,
            unchecked=f"the budget for {FIGURES[figure]}",
        )


UNCHECKED_BUDGET = Rule(__name__, WARNING, check=check, needs="budget")
