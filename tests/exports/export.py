"""Writes `models/`: each network, and its faulty twins, by both of PyTorch's exporters.

Run `python export.py` in this folder, with torch, onnxscript and onnxruntime installed.
"""

import io
import warnings
from pathlib import Path

import networks
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic

FOLDER = Path(__file__).with_name("models")
SIZES = {"batch": 2, "time": 5, "other": 6, "past": 3, "total": 8, "nodes": 7, "side": 8}
FLAT, TOKENS = "batch 8", {"input_ids": "batch time", "attention_mask": "batch time"}
CACHE = dict.fromkeys(["past_key", "past_value"], "batch 2 past 4")
CACHED = "logits present_key present_value"

# The class, its inputs' axes, its outputs, and its slips.
KINDS = {
    "time_major": (networks.TimeMajor, {"x": "time batch 8"}, "y", "layout"),
    "clip": (networks.Clip, {"images": FLAT, "texts": "other time"}, "similarity", ""),
    "distances": (networks.Distances, {"x": FLAT}, "y", ""),
    "loss": (networks.Loss, {"x": FLAT, "target": FLAT}, "loss", ""),
    "classifier": (
        networks.Classifier,
        {"x": FLAT, "style": FLAT},
        "y",
        "dropout softmax centred unused",
    ),
    "graph": (networks.GraphNetwork, {"x": "nodes 8", "adjacency": "nodes nodes"}, "y", ""),
    "detector": (networks.Detector, {"features": "nodes 8"}, "found", "count"),
    "nms": (networks.Nms, {"features": "batch nodes 8"}, "kept", ""),
    "encoder": (networks.Encoder, TOKENS, "states pooled", "unmasked pooling"),
    "cross": (
        networks.CrossAttention,
        {"x": "batch time 8", "memory": "batch other 8", "memory_mask": "batch other"},
        "y",
        "",
    ),
    "decoder": (
        networks.Decoder,
        TOKENS | {"attention_mask": "batch total"} | CACHE,
        CACHED,
        "offset absolute acausal infinite",
    ),
    "window": (networks.SlidingWindow, {"input_ids": "batch time"} | CACHE, CACHED, ""),
    "streaming": (
        networks.Streaming,
        {"chunk": "batch time 8", "state": "1 batch 4"},
        "y h",
        "state",
    ),
    "vision": (networks.Vision, {"image": "batch 3 side side"}, "y", "statistics view"),
    "vocoder": (networks.Vocoder, {"mel": "batch 8 time"}, "audio", ""),
}

# The newer exporter refuses or mends these slips, and has NMS only with torchvision.
SCRIPT_ONLY = {"nms", "layout", "state", "view", "statistics"}

# It makes slips of its own with these: the example's length stays in a Reshape, or in a label.
RECURRENT = {"time_major": "length", "streaming": "label"}


def example(name, axes):
    shape = [SIZES.get(axis) or int(axis) for axis in axes.split()]
    is_whole = name in ("input_ids", "texts") or name.endswith("mask")
    return torch.ones(shape, dtype=torch.int64) if is_whole else torch.randn(shape)


def export(network, inputs, outputs, *, dynamo):
    given = tuple(example(*item) for item in inputs.items())
    axes = {
        name: {at: axis for at, axis in enumerate(shape.split()) if axis in SIZES}
        for name, shape in inputs.items()
    }
    names = {"input_names": list(inputs), "output_names": outputs.split()}
    if dynamo:
        program = torch.onnx.export(network, given, dynamic_shapes=axes, verbose=False, **names)
        return program.model_proto
    stream, keep = io.BytesIO(), torch.onnx.TrainingMode.PRESERVE
    torch.onnx.export(
        network, given, stream, dynamo=False, dynamic_axes=axes, training=keep, **names
    )
    return onnx.load_from_string(stream.getvalue())


def save(model, name):
    """Without the notes that name the folders of the machine."""
    graph = model.graph
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    onnx.save(model, FOLDER / f"{name}.onnx")


def main():
    FOLDER.mkdir(exist_ok=True)
    for exporter in ("script", "dynamo"):
        dynamo = exporter == "dynamo"
        for kind, (build, inputs, outputs, slips) in KINDS.items():
            for slip in ["healthy", *slips.split()]:
                if dynamo and {kind, slip} & SCRIPT_ONLY:
                    continue
                torch.manual_seed(0)
                model = export(build(slip).eval(), inputs, outputs, dynamo=dynamo)
                if dynamo and kind in RECURRENT:
                    save(model, f"{kind}.{RECURRENT[kind]}.{exporter}")
                    fixed = {name: axes.replace("time", "5") for name, axes in inputs.items()}
                    model = export(build(slip).eval(), fixed, outputs, dynamo=dynamo)
                save(model, f"{kind}.{slip}.{exporter}")
        for kind in ("encoder", "decoder"):
            build, inputs, outputs, _ = KINDS[kind]
            source = onnx.load(FOLDER / f"{kind}.healthy.{exporter}.onnx")
            source.graph.ClearField("value_info")
            quantize_dynamic(source, FOLDER / f"{kind}_int8.healthy.{exporter}.onnx")
        half = export(networks.Encoder().half().eval(), TOKENS, "states pooled", dynamo=dynamo)
        save(half, f"encoder_float16.healthy.{exporter}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
