"""The only place that executes a model. Import from its modules: only `options` is free of numpy.

    inputs = choose(analysis, InputSource(seed=1))           # inputs.choose: given, or generated
    with Runner(model, Backend(optimization="none"), timeout=30) as runner:         # runner
        outcome = runner.run(inputs.values)                  # the model's outputs
        outcome = runner.run(inputs.values, ["hidden"])      # any values of the main graph
        if outcome.failure: ...                              # refused, failed, crashed, timed out
        for step in Stepper(runner).steps(inputs.values):    # stepping: every value, node by node,
            step.node, step.operands, step.results           # holding only those still needed
    comparison = compare(outcome.values["y"], expected, Tolerance(rtol=1e-3))       # compare
    save(Path("inputs.npz"), inputs.values, "input")         # storage.files, with `load`

`values` has the typed values, and `summary` their statistics. `inputs.choose.attempts` gives
other plausible inputs for when the first fail. A Model may be an edited one, as long as it keeps
the `origin` of its weights. Wrong usage, such as an absent provider or an input that does not
fit, raises DoctorError; whatever the model does wrong is a result. Workers are reused, so a
Runner costs little more than its session.
"""
