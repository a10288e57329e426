"""`compare_torch` on pretrained models: does a healthy export pass, and is a wrong weight named?

python benchmarks/pytorch.py [MODEL...], with torch, onnxscript and transformers installed.
"""

import random
import sys
import tempfile
import time
import warnings
from pathlib import Path

import torch
import transformers

import onnxdoctor

WRONG_WEIGHTS = 3  # for each export, in modules that are drawn at random
TEXT = dict.fromkeys(("input_ids", "attention_mask"), {0: "batch", 1: "sequence"})  # noqa: RUF024
IMAGE = {"pixel_values": {0: "batch", 2: "height", 3: "width"}}
MODELS = {
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", "AutoModel", TEXT),
    "distilgpt2": ("distilbert/distilgpt2", "AutoModelForCausalLM", TEXT),
    "resnet": ("microsoft/resnet-50", "AutoModelForImageClassification", IMAGE),
    "dinov2": ("facebook/dinov2-small", "AutoModel", IMAGE),
}


class Flat(torch.nn.Module):
    """What is exported. The comparison is with the module inside it."""

    def __init__(self, module, names):
        super().__init__()
        self.module, self.names = module, names

    def forward(self, *values):
        result = self.module(**dict(zip(self.names, values, strict=True)))
        return tuple(filter(torch.is_tensor, result.values()))


def example(axes):
    if axes is IMAGE:
        return {"pixel_values": torch.randn(2, 3, 112, 140)}
    mask = torch.tensor([[1] * 8, [1] * 5 + [0] * 3])
    return {"input_ids": torch.randint(1000, 9000, (2, 8)), "attention_mask": mask}


def names_wrong_weight(module, path, inputs, name):
    weight = module.get_submodule(name).weight
    kept = weight.data
    weight.data = kept + 0.3 * kept.abs().mean() * torch.randn_like(kept)
    result = onnxdoctor.compare_torch(module, path, inputs, no_probes=True)
    weight.data = kept
    notes = (note.message for error in result.errors for note in error.related)
    return result.module == name or any(f"may as well be `{name}`" in note for note in notes)


def measure(label, folder):
    name, kind, axes = MODELS[label]
    module = getattr(transformers, kind).from_pretrained(name).eval()
    module.config.use_cache = False
    inputs = example(axes)
    weighted = [n for n, part in module.named_modules() if "weight" in part._parameters]
    for dynamo in (False, True):
        path = Path(folder, f"{label}-{dynamo}.onnx")
        dynamic = {"dynamic_shapes": (tuple(axes.values()),)} if dynamo else {"dynamic_axes": axes}
        flat, values = Flat(module, list(inputs)).eval(), tuple(inputs.values())
        torch.onnx.export(
            flat, values, path, input_names=list(inputs), dynamo=dynamo, verbose=False, **dynamic
        )
        start = time.perf_counter()
        result = onnxdoctor.compare_torch(module, path, inputs)
        seconds = time.perf_counter() - start
        chosen = random.sample(weighted, WRONG_WEIGHTS)
        named = sum(names_wrong_weight(module, path, inputs, name) for name in chosen)
        matching = sum(trial.match == "matches" for trial in result.trials)
        print(
            f"| {label} | {'dynamo' if dynamo else 'TorchScript'} | {len(result.diagnostics)} "
            f"| {matching} | {seconds:.0f} s | {named} of {WRONG_WEIGHTS} |",
            flush=True,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or MODELS:
            random.seed(0)
            torch.manual_seed(0)
            measure(chosen, scratch)
