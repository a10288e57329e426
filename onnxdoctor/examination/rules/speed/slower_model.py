"""A model is clearly slower than the one that it is held against.

`diff --run` warns if the second model is slower than the first. `repair` warns if its result is
slower than the original or than the reference. Both models are timed in turns on this machine, and
the warning needs a loss of 0.1 ms or more that the noise cannot explain.

## How to mend it

`run --profile` says where the time goes, and `repair --speed` looks for a faster form. Time the
model where it will run, with `--provider` and `--threads`: float16 is slower than float32 on a CPU,
and faster on a GPU.
"""

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.core.speed import Speed
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.wording import duration


def slower(speed: Speed, who: str, than: str, cure: str) -> Finding:
    message = (
        f"{who} is slower than {than}: it takes {speed.ratio:.2f} times as long, "
        f"{duration(speed.b.seconds)} against {duration(speed.a.seconds)}"
    )
    return Finding(SLOWER_MODEL, message, cure)


SLOWER_MODEL = Rule(__name__, WARNING)
