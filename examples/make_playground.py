"""Writes the tiny models and inputs that the manual uses into the folder `playground`."""

import json
import logging
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnxruntime.quantization import quantize_dynamic

EXAMPLES = Path(__file__).parent
FOLDER = Path("playground")
HEADER = '<ir_version: 10, opset_import: ["" : 21]>'

# Healthy in float32. Its inputs are so large that their squares overflow float16.
MODEL = """model (float[batch, 64] x) => (float[batch, 16] y) <int64[1] last = {1}> {
  [square] squares = Mul (x, x)
  [mean] power = ReduceMean (squares, last)
  [root] size = Sqrt (power)
  [norm] scaled = Div (x, size)
  [dense] hidden = MatMul (scaled, first)
  [act] active = Relu (hidden)
  [head] y = MatMul (active, second)
}"""

# It divides by the number of real tokens, but it adds up the padding too.
POOLING = """pooling (float[batch, tokens, 4] x, float[batch, tokens] attention_mask)
  => (float[batch, 4] y) <int64[1] along = {1}> {
  [count] counts = ReduceSum (attention_mask, along)
  [sum] total = ReduceSum <keepdims = 0> (x, along)
  [mean] y = Div (total, counts)
}"""

# The mean of each channel of a picture.
COLOURS = """colours (float[batch, 3, 8, 8] image) => (float[batch, 3] scores)
  <int64[2] sides = {2, 3}> {
  [pool] scores = ReduceMean <keepdims = 0> (image, sides)
}"""

# A loop that does the work of one operator.
LOOP = """loop (float[steps, 4] x, float[4] start) => (float[4] total) {
  [scan] total = Scan <num_scan_inputs = 1, body = step (float[4] sum, float[4] row)
    => (float[4] more) { [add] more = Add (sum, row) }> (start, x)
}"""

# onnxruntime's optimiser turns (1 / x) * z into z / x, which is wrong for integers.
RATIO = """ratio (int64[3] a, int64[3] b) => (int64[3] y) <int64 one = {1}, int64 two = {2}> {
  [abs] size = Abs (a)
  [shift] x = Add (size, two)
  [square] z = Mul (x, x)
  [div] inverse = Div (one, x)
  [mul] product = Mul (inverse, z)
  [add] y = Add (product, b)
}"""

# Each word votes for "negative" or for "positive".
SENTIMENT = """sentiment (int64[batch, tokens] input_ids) => (float[batch, 2] logits)
  <int64[1] along = {1}> {
  [look_up] each = Gather (votes, input_ids)
  [sum] logits = ReduceSum <keepdims = 0> (each, along)
}"""
VOTES = {"[UNK]": (0, 0), "good": (0, 2), "bad": (2, 0), "fine": (0.1, 0.3), "never": (90, 0)}


def save(name: str, text: str, **weights: np.ndarray) -> None:
    model = onnx.parser.parse_model(HEADER + text)
    for key, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array.astype("float32"), key))
    onnx.save(model, FOLDER / name)


def quantise(source: str, name: str) -> None:
    logging.disable(logging.WARNING)  # the quantiser advises preprocessing, which these do not need
    quantize_dynamic(FOLDER / source, FOLDER / name)
    logging.disable(logging.NOTSET)


def write_model_and_samples(random: np.random.Generator) -> None:
    first, second = random.normal(size=(64, 64)), random.normal(size=(64, 16))
    # One large channel, which the next layer scales down again, is hard on int8.
    first[:, 0] *= 50
    second[0] /= 50
    save("model.onnx", MODEL, first=first, second=second)
    save("tuned.onnx", MODEL.replace("Relu", "Tanh"), first=first, second=second)
    quantise("model.onnx", "int8.onnx")
    for number in range(6):
        x = random.normal(scale=200, size=(8, 64)).astype("float32")
        np.savez(FOLDER / "samples" / f"{number}.npz", x=x)


def write_colours(random: np.random.Generator) -> None:
    """The expected scores are those of the picture in RGB, but the input is in BGR."""
    save("colours.onnx", COLOURS)
    rgb = random.random((1, 3, 8, 8), "float32") * np.float32([1, 0.5, 0.2]).reshape(3, 1, 1)
    np.savez(FOLDER / "in.npz", image=rgb[:, ::-1])
    np.savez(FOLDER / "out.npz", scores=rgb.mean((2, 3)))


def write_sentiment() -> None:
    """A folder as an exporter lays it out, with a quantised variant."""
    save("sentiment/model.onnx", SENTIMENT, votes=np.array([*VOTES.values()]))
    quantise("sentiment/model.onnx", "sentiment/model_int8.onnx")
    vocabulary = {word: number for number, word in enumerate(VOTES)}
    settings = {
        "config.json": {"id2label": {"0": "negative", "1": "positive"}},
        "tokenizer_config.json": {"unk_token": "[UNK]", "pad_token": "[UNK]"},
        "tokenizer.json": {
            "added_tokens": [],
            "pre_tokenizer": {"type": "Whitespace"},
            "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
        },
    }
    for name, content in settings.items():
        (FOLDER / "sentiment" / name).write_text(json.dumps(content), "utf-8")
    (FOLDER / "reviews.txt").write_text("a good film\na bad plot\nit was fine\nnever again\n")


if __name__ == "__main__":
    for subfolder in ("samples", "sentiment"):
        (FOLDER / subfolder).mkdir(parents=True, exist_ok=True)
    for example in EXAMPLES.glob("*.onnxtxt"):
        shutil.copy(example, FOLDER)
    save("pooling.onnx", POOLING)
    save("loop.onnx", LOOP)
    save("ratio.onnx", RATIO)
    write_model_and_samples(np.random.default_rng(0))
    write_colours(np.random.default_rng(0))
    write_sentiment()
