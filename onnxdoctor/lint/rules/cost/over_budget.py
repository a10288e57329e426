"""The model costs more than its budget in the configuration allows.

A budget keeps a model that has grown from being merged unseen. The figures are those of
`onnxdoctor infer --cost`, at the sizes that are pinned.

## Example

```toml
[budget]
parameters = "25M"
weight-bytes = "100 MiB"
macs = "1.5G"

[dims]
batch = 1
seq = 128
```

## How to mend it

`onnxdoctor infer --cost` shows where the cost lies, and `onnxdoctor diff` what made it grow. If the
growth is meant, raise the budget.
"""

from collections.abc import Iterator

from onnxdoctor.core.cost import FIGURES, spelled
from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding


def check(subject: Subject) -> Iterator[Finding]:
    from onnxdoctor.inference.cost.total import cost_of  # which few runs need

    cost = cost_of(subject.analysis, subject.roles, in_detail=False)
    for figure, limit in subject.settings.budget.items():
        amount = cost.figures.get(figure)
        if amount is None or amount.bounds[0] <= limit:
            continue
        least = amount.bounds[0]
        have, allowed = spelled(figure, least), spelled(figure, limit)
        if have == allowed:
            have, allowed = f"{least:,}", f"{limit:,}"
        yield Finding(
            OVER_BUDGET,
            f"{FIGURES[figure]}: {'' if least == amount.total else 'at least '}{have}, "
            f"over the budget of {allowed}",
            f"`onnxdoctor infer --cost` shows where; or raise `budget.{figure.replace('_', '-')}`",
            notes=tuple(map(Related, cost.notes if figure == "macs" else ())),
        )


OVER_BUDGET = Rule(__name__, ERROR, check=check, needs="budget")
