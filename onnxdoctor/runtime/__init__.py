"""Executes models. No other package does.

A run goes through these folders in order:

1. `inputs` reads the inputs that the user gives, and generates the rest.
2. `execution` runs, times or profiles the whole model. `stepping` instead runs it one node at a
   time, to see its inner values.
3. Below both, `worker` has the separate processes in which models run, so that a crash or a hang
   cannot take the command with it. `backends` has the runtimes that those processes load.

`values` defines the typed values that go in and come out, `summary` describes them, and `storage`
reads and writes them. Judging the results is the job of `comparison` and `examination`.

    >>> import onnx.parser
    >>> from onnxdoctor.inference.assumptions import analyse
    >>> from onnxdoctor.model.reader import read
    >>> from onnxdoctor.runtime.backend import backend_named
    >>> from onnxdoctor.runtime.execution.runner import Runner
    >>> from onnxdoctor.runtime.inputs.choose import choose
    >>> from onnxdoctor.runtime.options import InputSource
    >>> from onnxdoctor.runtime.stepping.stepper import Stepper

    >>> model = read(onnx.parser.parse_model('''
    ...     <ir_version: 10, opset_import: ["" : 21]>
    ...     g (float[batch, 3] x) => (float[batch, 3] y) {
    ...         hidden = Neg (x)
    ...         y = Relu (hidden)
    ...     }'''))
    >>> inputs = choose(analyse(model), InputSource(seed=1))
    >>> inputs.sizes.values
    {'batch': 2}

    >>> with Runner(model, backend_named("onnxruntime"), timeout=60) as runner:
    ...     outcome = runner.run(inputs.values)
    ...     inner = runner.run(inputs.values, ["hidden"])
    ...     steps = [step.node.op_type for step in Stepper(runner).steps(inputs.values)]
    ...     unfed = runner.run({})
    >>> outcome.values["y"].shape, list(inner.values), steps
    ((2, 3), ['hidden'], ['Neg', 'Relu'])

A run that is refused, fails, crashes or times out raises nothing: its outcome has a `failure`.
Wrong usage, such as a provider that is not installed, raises DoctorError.

    >>> print(outcome.failure, unfed.failure.ending)
    None failed

The model may be an edited copy, as long as it keeps the `origin` that says where its weights are.
Workers are reused, so a new Runner costs little more than loading its session. This file imports
nothing, so that a command can start a worker before it has paid for importing numpy.
"""
