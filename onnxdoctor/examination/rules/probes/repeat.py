"""The same inputs give other outputs: in one session, or in a new one that is not optimised.

Outputs that are random on purpose are left out, and so is the optimiser's part for quantised ones,
whose rounding it may change.

## Example

```onnx run
<ir_version: 10, opset_import: ["" : 21]>
g (int64[8] x) => (int64[8] y) <int64 one = {1}> {
  q = Div (one, x)
  y = Mul (q, x)
}
```

## How to mend it

If an optimiser pass is named, switch it off with `disabled_optimizers`, and report it to the
runtime.
"""

from collections.abc import Iterable

from onnxdoctor.comparison.judge import compare
from onnxdoctor.comparison.locate import optimiser
from onnxdoctor.comparison.pair import Judge
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.examination.probes.context import Feeds, NotApplicableError, ProbeContext
from onnxdoctor.lint.rules.suspect.training_mode import TRAINING_MODE
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.execution import Execution, run_all
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.support.wording import series


def probe(context: ProbeContext) -> Finding | str:
    feeds, backend = context.first.values, context.runner.backend
    outputs = [name for name in context.results if name not in context.random]
    if not outputs:
        known = context.at_suspicion(REPEAT, "the outputs are random", feeds, TRAINING_MODE)
        if known is None:
            raise NotApplicableError("the outputs are random on purpose")
        return known
    main = context.subject.model.main
    for name, difference in _differences(context, outputs, context.run(feeds)).items():
        message = f"a second run on the same inputs gives another `{name}`: {difference.detail}"
        cure = "look for a custom operator with state, or for a scatter with repeated indices"
        return Finding(REPEAT, message, cure, main.producers.get(name, main), name, detail=feeds)
    context.runner.switch(backend.tuned(optimization="none"))
    try:
        plain = context.run(feeds)
    finally:
        context.runner.switch(backend)
    if not (
        differences := _differences(
            context, [n for n in outputs if n not in context.quantised], plain
        )
    ):
        return "the same again, and in a new session" + " unoptimised" * bool(
            backend.optimisation_level
        )
    name, difference = next(iter(differences.items()))
    message = f"a new session that is not optimised gives another `{name}`: {difference.detail}"
    context.runner.close()
    side = Execution(main.model, backend, feeds, context.runner.time_left)

    def agrees(other: Execution) -> bool:
        (outcome,) = run_all(other._replace(timeout=context.runner.time_left or 1e-3))
        return not outcome.failure and not any(
            context.difference(n, plain[n], outcome.values[n]) for n in differences
        )

    analysis = context.subject.analysis
    passes = optimiser.guilty_passes(side, agrees) if backend.optimisation_level else ()
    found = (
        optimiser.bisect_nodes(
            side.unoptimised(), side, Judge(analysis, analysis, Tolerance()), [name]
        )
        if context.runner.time_left
        else None
    )
    cure = (
        f"switch off the pass {series(passes)}" if passes else "run it with `--optimization none`"
    )
    return Finding(REPEAT, message, cure, found[0] if found else main, name, detail=feeds)


def _differences(
    context: ProbeContext, names: Iterable[str], again: Feeds
) -> dict[str, Comparison]:
    """Fused nodes round otherwise, so the usual tolerance must be passed too."""
    found = {name: context.difference(name, context.results[name], again[name]) for name in names}
    return {n: d for n, d in found.items() if d and not compare(again[n], context.results[n]).match}


# It opens another session, so it comes last.
REPEAT = Rule(
    __name__,
    WARNING,
    probe=probe,
    order=2,
    cure="the cause is in how it is run, which no edit can verify",
)
