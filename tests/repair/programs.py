"""Random PyTorch programs that use a size as a Python integer, and what `repair` makes of them.

Each step takes a tensor of (batch, length, 4) and its length, which tracing records as a number.
"""

import io
import math
import random
import warnings

import numpy as np
import onnx
import pytest

import onnxdoctor
from tests.support import session

torch = pytest.importorskip("torch")
F = torch.nn.functional
PATIENCE = 20  # seconds, after which a repair counts as refused


def along(function):
    """For a function that wants the length last."""
    return lambda x, n: function(x.transpose(1, 2), n).transpose(1, 2)


def swapped(x, first, second):
    return torch.cat(x.split([first, second], 1)[::-1], 1)


STEPS = {
    "drop the last": lambda x, n: x[:, : n - 1],
    "drop two": lambda x, n: x[:, : n - 2],
    "drop the first": lambda x, n: x[:, 1:n],
    "first half": lambda x, n: x[:, : n // 2],
    "second half": lambda x, n: x[:, n // 2 :],
    "last three": lambda x, n: x[:, n - 3 :],
    "first three": lambda x, n: x[:, :3],
    "differences": lambda x, n: x[:, 1:n] - x[:, : n - 1],
    "less the last": lambda x, n: x - x[:, n - 1, None],
    "less the middle": lambda x, n: x - x[:, n // 2, None],
    "less the third": lambda x, n: x - x[:, 2, None],
    "over n": lambda x, n: x / n,
    "times 1/n": lambda x, n: x * (1.0 / n),
    "over the root": lambda x, n: x / math.sqrt(n),
    "times n + 1": lambda x, n: x * (n + 1),
    "times 3/n": lambda x, n: x * (3 / n),
    "times the logarithm": lambda x, n: x * math.log(n),
    "decay": lambda x, n: x * 0.9**n,
    "plus n": lambda x, n: x + n,
    "over seven": lambda x, n: x / 7,
    "times a quarter": lambda x, n: x * 0.25,
    "centred": lambda x, n: x - x.sum(1, keepdim=True) / n,
    "over the variance": lambda x, n: x / (1 + (x * x).sum((1, 2), keepdim=True) / (4 * n)),
    "less the mean": lambda x, n: x - along(F.avg_pool1d)(x, n),
    "less the most": lambda x, n: x - along(F.max_pool1d)(x, n),
    "pool by two": along(lambda x, n: F.avg_pool1d(x, 2)),
    "pool by half": along(lambda x, n: F.max_pool1d(x, n // 2)),
    "roll by one": lambda x, n: x.roll(1, 1),
    "roll by half": lambda x, n: x.roll(n // 2, 1),
    "roll by a third": lambda x, n: x.roll(-(n // 3), 1),
    "rotate": lambda x, n: torch.cat([x[:, n - 1 :], x[:, : n - 1]], 1),
    "twice as long": along(lambda x, n: F.interpolate(x, 2 * n)),
    "half as long": along(lambda x, n: F.interpolate(x, n // 2, mode="linear")),
    "twelve long": along(lambda x, n: F.interpolate(x, 12, mode="linear")),
    "down and up": lambda x, n: x + along(lambda t, n: F.interpolate(F.avg_pool1d(t, 2), n))(x, n),
    "swap the halves": lambda x, n: swapped(x, n // 2, n - n // 2),
    "swap off two": lambda x, n: swapped(x, 2, n - 2),
    "swap off the last": lambda x, n: swapped(x, n - 1, 1),
    "pad by half": lambda x, n: F.pad(x, (0, 0, 0, n // 2)),
    "pad in front": lambda x, n: F.pad(x, (0, 0, 2, 0)),
    "top half": lambda x, n: x.topk(n // 2, 1)[0],
    "spread the mean": lambda x, n: x.mean(1, keepdim=True).expand(-1, n, -1),
    "running sum": lambda x, n: x.cumsum(1),
    "gelu": lambda x, n: F.gelu(x),
}
# One of these in each program makes it fail at any other size.
VIEWS = {
    "heads": lambda x, b, n: x.reshape(b, n, 2, 2).softmax(-1).reshape(b, n, 4),
    "rows": lambda x, b, n: x.reshape(b * n, 4).softmax(-1).reshape(b, n, 4),
    "flat": lambda x, b, n: x.reshape(b, n * 4).cumsum(1).reshape(b, n, 4),
}


class Program(torch.nn.Module):
    def __init__(self, seed):
        super().__init__()
        self.seed, chance = seed, random.Random(seed)
        self.steps = chance.sample(sorted(STEPS), chance.randint(1, 3))
        at = 0 if chance.random() < 0.7 else chance.randint(0, len(self.steps))
        self.steps.insert(at, chance.choice(sorted(VIEWS)))
        self.traced = chance.randint(1, 3), chance.randint(7, 16)

    def forward(self, x):
        for name in self.steps:
            batch, length = int(x.shape[0]), int(x.shape[1])
            x = VIEWS[name](x, batch, length) if name in VIEWS else STEPS[name](x, length)
        return x

    def at(self, batch, length):
        """An input, and the right output."""
        x = np.random.default_rng(length).standard_normal((batch, length, 4), np.float32)
        return x, self(torch.from_numpy(x)).numpy()

    def exported(self):
        file, example = io.BytesIO(), torch.zeros(*self.traced, 4)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                self,
                (example,),
                file,
                input_names=["x"],
                output_names=["y"],
                dynamic_axes={"x": {0: "batch", 1: "length"}},
                opset_version=17,
                dynamo=False,
            )
        return onnx.load_from_string(file.getvalue())


def programs(count, seed=0):
    """Those that PyTorch can run at the traced size, and that give something there."""
    while count:
        program, seed = Program(seed), seed + 1
        try:
            is_fit = program.at(*program.traced)[1].std() > 1e-3
        except (RuntimeError, IndexError, ValueError, ZeroDivisionError):
            continue
        if is_fit:
            count -= 1
            yield program


def outcome(program, path, *, with_outputs):
    """`cured`, `refused` or `wrong`, and the report. The other size is one that no option names."""
    model, (batch, length) = program.exported(), program.traced
    x, y = program.at(batch + 1, length + 5)
    known = {"inputs": {"x": x}, "expect": {"y": y}} if with_outputs else {}
    path.unlink(missing_ok=True)
    result = onnxdoctor.repair(model, path, threads=1, timeout=PATIENCE, **known)
    if not path.exists():
        return "refused", result
    runtime = session(path)
    for sizes in ((5, 20), (2, 23), (4, 33), (1, length + 1)):
        x, y = program.at(*sizes)
        try:
            (actual,) = runtime.run(None, {"x": x})
        except Exception:  # noqa: BLE001 - onnxruntime's errors have no narrower base
            return "wrong", result
        if actual.shape != y.shape or not np.allclose(actual, y, rtol=1e-3, atol=1e-4):
            return "wrong", result
    return "cured", result


def reason(result):
    notes = (note.message for found in result.diagnostics for note in (*found.related, found))
    return " | ".join(note for note in notes if note.startswith("not repaired"))
