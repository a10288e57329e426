"""`compare_torch` has nothing to say of a healthy export, however awkward its arithmetic."""

import pytest

from onnxdoctor import compare_torch
from tests.api.modules import IMAGE, TIME, Net, Pair, both_exporters, export, functional, nn, torch


def steps(width=4):
    return (torch.randn(2, 5, width),), (TIME,)


def image():
    return (torch.randn(2, 3, 16, 24),), (IMAGE,)


def padding():
    return torch.tensor([[False] * 5, [False] * 3 + [True] * 2])


def u_net(net, x):
    return net.last(torch.cat([x, net.up(net.down(functional.max_pool2d(x, 4)))], 1))


def distances(_, x):
    squares = (x * x).sum(-1)
    return (squares[..., None] + squares[:, None] - 2 * x @ x.transpose(1, 2)).clamp(min=0).sqrt()


def windowed(_, x, mask):
    at = torch.arange(x.shape[1])
    seen = ((at[:, None] - at).abs() < 4) & mask[:, None]
    return functional.scaled_dot_product_attention(*[x[:, None]] * 3, seen[:, None])


def pooled(_, x, lengths):
    return (x * (torch.arange(x.shape[1]) < lengths[:, None])[..., None]).sum(1) / lengths[:, None]


def gathered(_, x, edges):
    return torch.zeros_like(x).scatter_add(0, edges[1][:, None].expand(-1, 4), x[edges[0]])


CASES = {
    "folded norm, and sizes that must divide": lambda: (
        Net(
            u_net,
            down=nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(True)),
            up=nn.Upsample(scale_factor=4, mode="bilinear"),
            last=nn.Conv2d(7, 2, 1),
        ),
        *image(),
    ),
    "the fast path of attention": lambda: (
        Pair(
            lambda net, x, y: net.encoder(x, src_key_padding_mask=y),
            encoder=nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 8, batch_first=True), 1),
        ),
        (torch.randn(2, 5, 8), padding()),
        ({0: "batch"}, {0: "batch"}),
    ),
    "coarse coordinates": lambda: (
        Net(lambda _, x: functional.interpolate(x, scale_factor=1.5, mode="bicubic")),
        *image(),
    ),
    "sums that cancel": lambda: (Net(distances), *steps(64)),
    "results near zero": lambda: (
        Net(lambda _, x: (torch.sigmoid(x - 14), functional.silu(x - 14), (x - x.mean()).mean())),
        *steps(),
    ),
    "ties": lambda: (Net(lambda _, x: (x.argmax(1), x.topk(3)[1], x.sort(1)[1])), *steps()),
    "a narrow domain": lambda: (Net(lambda _, x: x.log().amax(1)), (torch.rand(2, 5),), (TIME,)),
    "an example of zeros": lambda: (nn.Linear(4, 3, bias=False), (torch.zeros(2, 5, 4),), (TIME,)),
    "noise": lambda: (Net(lambda _, x: x + torch.randn_like(x) * x.exp()), *steps()),
    "float16": lambda: (
        nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.LayerNorm(64), nn.Linear(64, 4)).half(),
        (torch.randn(2, 5, 32).half(),),
        (TIME,),
    ),
    "indices": lambda: (
        Pair(gathered),
        (torch.randn(6, 4), torch.randint(0, 6, (2, 9))),
        ({0: "nodes"}, {1: "edges"}),
    ),
    "lengths": lambda: (Pair(pooled), (*steps()[0], torch.tensor([5, 3])), (TIME, {0: "batch"})),
    "attention_mask": lambda: (Pair(windowed), (*steps()[0], ~padding().flip(1)), (TIME, TIME)),
}


@both_exporters
@pytest.mark.parametrize("case", CASES)
def test_it_passes_at_other_sizes_too(case, dynamo):
    module, args, axes = CASES[case]()
    names = ["x", case if case.isidentifier() else "y"][: len(args)]
    result = compare_torch(module, export(module, args, axes, dynamo=dynamo, names=names), args)
    assert result.diagnostics == (), str(result)
    matched = {name for trial in result.trials if trial.match == "matches" for name in trial.sizes}
    assert matched == {name for dynamic in axes for name in dynamic.values()}


def test_a_result_that_stays_random_is_no_pass_and_no_difference():
    module, x = Net(lambda _, x: functional.dropout(x, 0.5, True)), torch.randn(8, 8)
    result = compare_torch(module, export(module, (x,), dynamo=False), x)
    assert [d.rule for d in result.errors] == ["nothing-compared"]
    assert "the module's result is random" in result.errors[0].message


def test_an_axis_that_the_module_holds_fixed_is_said_to_be_unchecked():
    module, x = (
        Net(lambda _, x: x.reshape(-1, 5, 4) + torch.ones(5, 1) if x.shape[1] == 5 else 1 / 0),
        torch.randn(2, 5, 4),
    )
    result = compare_torch(module, export(module, (x,), (TIME,), dynamo=False), x)
    assert result.ok
    assert [(d.rule, d.unchecked) for d in result.diagnostics] == [("not-watched", "`time`")]
