"""The same inputs give other outputs: in one session, or in a new one that is not optimised.

Outputs that are random on purpose are left out, and so is the optimiser's part for quantised ones,
whose rounding it may change. Where only the optimiser changes the result, the runtime is at fault
and not the model, so that is a warning.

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

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from onnxdoctor.comparison.judge import are_equal
from onnxdoctor.comparison.locate import optimiser
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.rule import ERROR, WARNING, Rule
from onnxdoctor.examination.probes.context import Feeds, NotApplicableError, ProbeContext
from onnxdoctor.lint.rules.suspect.training_mode import TRAINING_MODE
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.execution.run import Execution, run_all
from onnxdoctor.support.wording import series

DRAWS = 4  # runs, in which a dropout over a few elements shows


def probe(context: ProbeContext) -> Finding | str:
    feeds, main = context.first.values, context.subject.model.main
    if finding := _left_in_training(context):
        return finding
    outputs = [name for name in context.results if name not in context.random]
    if not outputs:
        raise NotApplicableError("the outputs are random on purpose")
    for name, difference in _differences(context, outputs, context.run(feeds)).items():
        message = f"a second run on the same inputs gives another `{name}`: {difference.detail}"
        cure = "look for a custom operator with state, or for a scatter with repeated indices"
        return Finding(REPEAT, message, cure, main.producers.get(name, main), name, detail=feeds)
    with _unoptimised(context):
        plain = context.run(feeds)
    unquantised = [name for name in outputs if name not in context.quantised]
    if differences := _differences(context, unquantised, plain):
        return _of_optimiser(context, plain, differences)
    is_optimised = context.runner.backend.optimisation_level
    return f"the same again, and in a new session{' unoptimised' if is_optimised else ''}"


@contextmanager
def _unoptimised(context: ProbeContext) -> Iterator[None]:
    backend = context.runner.backend
    context.runner.switch(backend.tuned(optimization="none"))
    try:
        yield
    finally:
        context.runner.switch(backend)


def _left_in_training(context: ProbeContext) -> Finding | None:
    """An optimiser may drop a Dropout that another runtime keeps, so this runs without one."""
    feeds, random = context.first.values, [n for n in context.results if n in context.random]
    if not random or not context.at_suspicion(REPEAT, "", feeds, TRAINING_MODE):
        return None
    with _unoptimised(context):
        first = context.run(feeds)
        for again in (context.run(feeds) for _ in range(DRAWS)):
            for name in (name for name in random if not are_equal(again[name], first[name])):
                message = f"a second run on the same inputs gives another `{name}`"
                return context.at_suspicion(REPEAT, message, feeds, TRAINING_MODE)
    return None


def _of_optimiser(context: ProbeContext, plain: Feeds, wrong: dict[str, Comparison]) -> Finding:
    """The runtime is at fault and not the model, so this is a warning."""
    feeds, runner, main = context.first.values, context.runner, context.subject.model.main
    name, difference = next(iter(wrong.items()))
    message = f"a new session that is not optimised gives another `{name}`: {difference.detail}"
    runner.close()
    side = Execution(main.model, runner.backend, feeds, runner.time_left)

    def agrees(other: Execution) -> bool:
        (outcome,) = run_all(other._replace(timeout=runner.time_left or 1e-3))
        found = context.compare(feeds, {n: plain[n] for n in wrong}, outcome.values)
        return not outcome.failure and all(output.match is not False for output in found.values())

    passes = optimiser.guilty_passes(side, agrees) if runner.backend.optimisation_level else ()
    has_time = runner.time_left > 0
    found = has_time and optimiser.bisect_nodes(side.unoptimised(), side, context.pair, [name])
    cure = (
        f"switch off the pass {series(passes)}" if passes else "run it with `--optimization none`"
    )
    at = found[0] if found else main
    return Finding(REPEAT, message, cure, at, name, detail=feeds, severity=WARNING)


def _differences(
    context: ProbeContext, names: Iterable[str], again: Feeds
) -> dict[str, Comparison]:
    found = context.compare(context.first.values, {n: context.results[n] for n in names}, again)
    return {name: output for name, output in found.items() if output.match is False}


# It opens another session, so it comes last.
REPEAT = Rule(
    __name__,
    ERROR,
    probe=probe,
    order=2,
    cure="the cause is in how it is run, which no edit can verify",
)
