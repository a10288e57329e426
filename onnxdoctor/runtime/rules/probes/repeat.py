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

from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.rules.suspect.training_mode import TRAINING_MODE
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.compare import compare
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.pairs import optimiser
from onnxdoctor.runtime.pairs.judging import Judge
from onnxdoctor.runtime.pairs.sides import Side, run_all
from onnxdoctor.runtime.probes.bench import Bench, Feeds, NotApplicableError
from onnxdoctor.support.wording import series


def probe(bench: Bench) -> Finding | str:
    feeds, backend = bench.first.values, bench.runner.backend
    outputs = [name for name in bench.results if name not in bench.random]
    if not outputs:
        known = bench.at_suspicion(REPEAT, "the outputs are random", feeds, TRAINING_MODE)
        if known is None:
            raise NotApplicableError("the outputs are random on purpose")
        return known
    main = bench.subject.model.main
    for name, difference in _differences(bench, outputs, bench.run(feeds)).items():
        message = f"a second run on the same inputs gives another `{name}`: {difference.detail}"
        cure = "look for a custom operator with state, or for a scatter with repeated indices"
        return Finding(REPEAT, message, cure, main.producers.get(name, main), name, detail=feeds)
    bench.runner.switch(backend.tuned(optimization="none"))
    try:
        plain = bench.run(feeds)
    finally:
        bench.runner.switch(backend)
    if not (
        differences := _differences(bench, [n for n in outputs if n not in bench.quantised], plain)
    ):
        return "the same again, and in a new session" + " unoptimised" * bool(
            backend.optimisation_level
        )
    name, difference = next(iter(differences.items()))
    message = f"a new session that is not optimised gives another `{name}`: {difference.detail}"
    bench.runner.close()
    side = Side(main.model, backend, feeds, bench.runner.time_left)

    def agrees(other: Side) -> bool:
        (outcome,) = run_all(other._replace(timeout=bench.runner.time_left or 1e-3))
        return not outcome.failure and not any(
            bench.difference(n, plain[n], outcome.values[n]) for n in differences
        )

    analysis = bench.subject.analysis
    passes = optimiser.guilty_passes(side, agrees) if backend.optimisation_level else ()
    found = (
        optimiser.bisect_nodes(
            side.unoptimised(), side, Judge(analysis, analysis, Tolerance()), [name]
        )
        if bench.runner.time_left
        else None
    )
    cure = (
        f"switch off the pass {series(passes)}" if passes else "run it with `--optimization none`"
    )
    return Finding(REPEAT, message, cure, found[0] if found else main, name, detail=feeds)


def _differences(bench: Bench, names: Iterable[str], again: Feeds) -> dict[str, Comparison]:
    """Fused nodes round otherwise, so the usual tolerance must be passed too."""
    found = {name: bench.difference(name, bench.results[name], again[name]) for name in names}
    return {n: d for n, d in found.items() if d and not compare(again[n], bench.results[n]).match}


REPEAT = Rule(
    __name__, WARNING, probe=probe, cure="the cause is in how it is run, which no edit can verify"
)
