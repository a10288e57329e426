"""How `compare_torch` takes arguments and results, and that it leaves the module alone."""

import random
from collections import OrderedDict
from dataclasses import dataclass

import numpy as np
import pytest

from onnxdoctor import DoctorError, compare_torch
from tests.api.modules import TIME, Net, Pair, both_exporters, export, nn, said, torch


class Keywords(nn.Module):
    def forward(self, x, unused=None, scale=None, extra=None):
        return OrderedDict(z=x * scale - extra["b"], nested=(x - 2 * extra["a"][0], None))


@both_exporters
def test_nested_keywords_in_another_order_with_one_that_is_dropped(dynamo):
    x, *others = torch.randn(5, 2, 4)
    kwargs = {"extra": {"b": others[0], "a": [others[1]]}, "scale": others[2], "unused": others[3]}
    module = Keywords()
    model = export(module, (x,), dynamo=dynamo, names=[], kwargs=kwargs)
    for result in (
        compare_torch(module, model, x, kwargs=kwargs),
        compare_torch(module, model, (x, kwargs)),
        compare_torch(module, model, {"x": x.numpy(), **kwargs}),
    ):
        assert (result.diagnostics, len(result.comparisons)) == ((), 2)


def test_a_dict_by_the_names_of_the_model_or_as_one_argument():
    x, y = torch.randn(2, 2, 4)
    module = Pair(lambda _, x, y: x - y)
    model = export(module, (x, y), dynamo=False, names=["left", "right"])
    assert compare_torch(module, model, {"right": y, "left": x}).ok
    assert compare_torch(
        Net(lambda _, d: d["left"] - d["right"]), model, {"right": y, "left": x}
    ).ok


class Cache:
    def __init__(self, keys):
        self.layers = [{"keys": keys}]


@dataclass
class Output:
    logits: object
    cache: Cache


def test_the_module_inside_the_wrapper_that_was_exported():
    def step(net, x, cache):
        cache.layers[0]["keys"] = keys = torch.cat([cache.layers[0]["keys"], net.key(x)], 1)
        return Output(keys.mean(1), cache)

    def unwrapped(net, x, past):
        output = net.inner(x, Cache(past))
        return output.logits, output.cache.layers[0]["keys"]

    module, x, past = Pair(step, key=nn.Linear(4, 4)), torch.randn(2, 3, 4), torch.randn(2, 6, 4)
    axes = (TIME, {0: "batch", 1: "past"})
    model, cache = export(Pair(unwrapped, inner=module), (x, past), axes, dynamo=False), Cache(past)
    result = compare_torch(module, model, (x, cache))
    assert (result.diagnostics, len(result.comparisons)) == ((), 2)
    assert cache.layers[0]["keys"] is past
    module.key.bias.data += 1
    assert compare_torch(module, model, (x, cache)).module == "key"


def test_results_that_the_model_lacks_are_named():
    x = torch.randn(2, 4)
    model = export(Net(lambda _, x: x + 2), (x,), dynamo=False)
    result = compare_torch(Net(lambda _, x: {"a": x + 1, "b": x + 2}), model, x)
    assert result.ok
    assert "the model has no output for the module's `a`" in said(result)


def test_a_scripted_module_is_compared_as_a_whole():
    module, x = torch.jit.script(nn.Sequential(nn.Linear(4, 4), nn.Dropout())), torch.randn(2, 5, 4)
    model = export(module, (x,), (TIME,), dynamo=False)
    assert compare_torch(module.train(), model, x).ok
    assert module.training
    next(module.parameters()).data += 1
    result = compare_torch(module, model, x)
    assert (result.ok, result.module) == (False, None)


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(9, 4, max_norm=0.5)
        self.norm, self.dropout = nn.BatchNorm1d(5), nn.Dropout()
        self.register_buffer("count", torch.zeros(()))
        self.register_buffer("last", torch.zeros(4))
        self.history, self.calls = [], 0

    def forward(self, x):
        self.count += 1
        self.calls += 1
        self.history.append((random.random(), np.random.random(), torch.rand(1)))
        self.last = self.words(torch.arange(9)).sum(0)
        return self.dropout(self.norm(x.mul_(2)))


@pytest.mark.parametrize("is_faulty", [False, True])
def test_the_module_its_inputs_and_the_generators_are_left_as_they_were(is_faulty):
    x = torch.randn(2, 5, 4, requires_grad=True)
    twin = Net(lambda net, x: net.norm(x * (3 if is_faulty else 2)), norm=nn.BatchNorm1d(5))
    model = export(twin, (x,), ({0: "batch"},), dynamo=False)
    module = Stateful().train()
    module.dropout.eval()
    module.norm.register_forward_hook(lambda *_: None)

    def state():
        parts = [
            (
                p.training,
                [*p._forward_hooks],
                [*p._forward_pre_hooks],
                [*p._forward_hooks_always_called],
                [*vars(p)],
            )
            for p in module.modules()
        ]
        tensors = [(id(t), t.tolist()) for t in (x, *module.parameters(), *module.buffers())]
        own = module.calls, [*module.history]
        generators = (
            random.getstate(),
            np.random.get_state()[1].tolist(),
            torch.get_rng_state().tolist(),
        )
        flags = torch.is_grad_enabled(), torch.backends.mha.get_fastpath_enabled()
        return parts, tensors, own, generators, flags

    before = state()
    result = compare_torch(module, model, x)
    assert state() == before
    assert result.ok != is_faulty
    assert "is in training mode" in said(result)


def test_wrong_usage_names_its_cause():
    module, x = nn.Linear(4, 4), torch.randn(2, 4)
    model = export(module, (x,), ({0: "batch"},), dynamo=False)
    for arguments, options, cause in (
        ((model, module, x), {}, "a model is a path, bytes or a ModelProto, not a `Linear`"),
        ((len, model, x), {}, "must be a torch.nn.Module"),
        ((module, model, x[:, :3]), {}, "the module fails on `inputs`: RuntimeError"),
        ((module, model, x[None]), {}, r"takes `x` float32\[batch, 4\].*float32\[1, 2, 4\]"),
        ((module, model, x), {"dims": {"btach": 3}}, "did you mean `batch`"),
    ):
        with pytest.raises(DoctorError, match=cause):
            compare_torch(*arguments, **options)
    assert compare_torch(module, b"not a model", x).status == "unreadable"
