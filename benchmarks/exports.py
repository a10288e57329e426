"""Exports the models of `repair.py`, each with samples. Needs torch and transformers.

Usage: exports.py FOLDER. It writes FOLDER/NAME/model.onnx, with the folders `samples` and `unseen`
beside it. A sample is two passages of Python's manual.
"""

import sys
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import torch
import transformers

PROSE = [" ".join(text.split()[:60]) for _, text in sorted(topics.items()) if len(text) > 1500]
SAMPLES, TOKENS = 6, 48
MODELS = {
    "t5": ("google-t5/t5-small", transformers.T5EncoderModel, "hidden"),
    "distilgpt2": ("distilbert/distilgpt2", transformers.AutoModelForCausalLM, "logits"),
}


class FirstOutput(torch.nn.Module):
    def __init__(self, module):
        super().__init__()
        self.module = module

    def forward(self, input_ids, attention_mask):
        return self.module(input_ids=input_ids, attention_mask=attention_mask)[0]


def export(name, kind, output, folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    module = kind.from_pretrained(name).eval()
    module.config.use_cache = False
    for number in range(2 * SAMPLES):
        texts = PROSE[2 * number : 2 * number + 2]
        inputs = dict(tokenizer(texts, truncation=True, max_length=TOKENS, return_tensors="pt"))
        samples = folder / ("samples" if number < SAMPLES else "unseen")
        samples.mkdir(parents=True, exist_ok=True)
        np.savez(samples / f"{number}.npz", **inputs)
    torch.onnx.export(
        FirstOutput(module).eval(),
        (inputs["input_ids"], inputs["attention_mask"]),
        folder / "model.onnx",
        dynamo=False,
        opset_version=17,
        input_names=["input_ids", "attention_mask"],
        output_names=[output],
        dynamic_axes={end: {0: "batch", 1: "tokens"} for end in (*inputs, output)},
    )


if __name__ == "__main__":
    for short, model in MODELS.items():
        export(*model, Path(sys.argv[1], short))
