"""Randomness: taken out of both sides so that they can agree, or put in to imitate rounding."""

import re
from typing import Any

from onnxdoctor.diff.pytorch.torch_api import Observer, torch
from onnxdoctor.model.graph import Model
from onnxdoctor.rewrite.insert import set_attribute
from onnxdoctor.rewrite.remove import remove_where

# The constant that replaces a standard normal or uniform random number. It is not 0, which would
# hide a wrong scale.
DRAW = 0.5

_NORMAL = ("RandomNormal", "RandomNormalLike")
_UNIFORM = ("RandomUniform", "RandomUniformLike")
_ROUNDING = re.compile(
    r"linear|conv|mm$|matmul|einsum|attention|norm|softmax|rnn|fft|dist"
    r"|^_*r?(add|sub|mul|div|truediv|pow|sum|cumsum|mean|exp|log|sin|cos)_*$"
)
_NEAR_ONE = re.compile(r"sigmoid|^tanh|erf|^[cgs]?elu|silu|softplus|mish|expm1|log1p|lstm|gru")


def without_draws(model: Model) -> Model | None:
    """Copies a model, with its normal and uniform random numbers made constant.

    Gives None if the model draws no such numbers.
    """
    if not any(node.op_type in (*_NORMAL, *_UNIFORM) for node in model.operators):
        return None
    steady = model.copy()
    for node in steady.nodes:
        if node.op_type in _NORMAL:
            mean = node.setting("mean", 0.0) + DRAW * node.setting("scale", 1.0)
            settings = {"mean": mean, "scale": 1e-30}  # a scale must be above 0
        elif node.op_type in _UNIFORM:
            low, high = node.setting("low", 0.0), node.setting("high", 1.0)
            settings = dict.fromkeys(("low", "high"), low + DRAW * (high - low))
        else:
            continue
        remove_where(node.proto.attribute, lambda a: a.name in ("mean", "scale", "low", "high"))
        for name, value in settings.items():
            set_attribute(node.proto, name, float(value))
    return steady.reindexed()


def steady_draws(name: str, operands: Any, result: Any) -> Any:
    """Replaces the result of torch's standard normal and uniform functions by `DRAW`.

    Other random functions are left alone, and the module's result is then found to be random.
    """
    is_standard = name in ("normal_", "uniform_") and len(operands[0]) == 1 and not operands[1]
    if is_standard or name in ("randn", "randn_like", "rand", "rand_like"):
        return result.fill_(DRAW)
    return result


def rounding(epsilon: float) -> Observer:
    """Makes an observer that perturbs computed floats as much as another summation order would."""

    def moved(result: Any, floor: float) -> Any:
        if type(result) is tuple:
            return tuple(moved(part, floor) for part in result)
        is_dense = torch.is_tensor(result) and result.layout == torch.strided
        if not (is_dense and result.is_floating_point() and result.numel()):
            return result
        size = result.abs()
        error = epsilon * (size + size.median() + floor) * torch.randn_like(result)
        # Whole numbers are exact, and stand for sizes and masks.
        return torch.where((result == result.round()) | ~error.isfinite(), result, result + error)

    def observe(name: str, _operands: Any, result: Any) -> Any:
        is_in_place = name.endswith("_") and not name.endswith("__")
        # These functions may compute through a value near 1, as in `1 + exp(x)`, so even a tiny
        # result can carry the rounding error of 1.
        floor = 1.0 if _NEAR_ONE.search(name) else 0.0
        is_rounded = (floor or _ROUNDING.search(name)) and not is_in_place
        return moved(result, floor) if is_rounded else result

    return observe
