"""Wraps a checkpoint so that it has the inputs and outputs of one graph of its export."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from onnxdoctor.comparison.side import Sample, Side
from onnxdoctor.diff.pytorch.source import as_exported
from onnxdoctor.diff.pytorch.torch_api import TorchTensor, torch
from onnxdoctor.diff.source.checkpoint import Checkpoint
from onnxdoctor.inference.roles import names
from onnxdoctor.inference.roles.names import CachePlace, cache_place
from onnxdoctor.model.arrays import widened
from onnxdoctor.pipeline.ends import Ends
from onnxdoctor.pipeline.pooling import after_stages
from onnxdoctor.pipeline.preparing.libraries import library
from onnxdoctor.pipeline.stages import stages_after_graph
from onnxdoctor.runtime.execution.runner import Outcome
from onnxdoctor.runtime.worker.messages import Ending, Failure

Tensors = Mapping[str, TorchTensor]


class AsGraph(torch.nn.Module):  # type: ignore[misc]
    """A PyTorch module that runs the checkpoint with the graph's input and output names.

    It takes over the checkpoint's submodules directly, so that they keep their names.
    """

    def __init__(self, checkpoint: Checkpoint, ends: Ends) -> None:
        super().__init__()
        self._modules.update(checkpoint.model._modules)
        self._checkpoint, self._ends = checkpoint, ends
        self.training = False

    def forward(self, **feeds: TorchTensor) -> dict[str, TorchTensor]:
        ends, model = self._ends, self._checkpoint.model
        feeds = {n: t.float() if t.is_floating_point() else t for n, t in feeds.items()}
        switch = ends.subject.roles.cache_switch
        is_first = switch and bool(feeds[switch.input].all()) != switch.with_cache
        pasts = (
            {}
            if is_first
            else {
                p: t
                for n, t in feeds.items()
                if names.PAST.search(n) and (p := cache_place(n)) and t.numel()
            }
        )
        is_decoder = bool(ends.encoded or ends.subject.roles.cross_caches) or any(
            p.is_cross for p in pasts
        )
        arguments = self._of_decoder(feeds, pasts) if is_decoder else self._of_whole(feeds)
        if model.config.is_encoder_decoder and not is_decoder and not ends.logits:
            model = model.get_encoder()
        elif not is_decoder and not ends.logits and "last_hidden_state" in self._wanted:
            model = model.base_model  # the export has left the head out
        accepted = inspect.signature(model.forward).parameters
        arguments = {name: value for name, value in arguments.items() if name in accepted}
        if ends.caches:  # transformers has renamed this argument
            name = "cache" if "cache" in accepted else "past_key_values"
            arguments |= {"use_cache": True, name: _cache_of(pasts, has_cross=is_decoder)}
        return self._named(dict(model(**arguments)), feeds, keeps_cross=not pasts)

    @property
    def _wanted(self) -> set[str]:
        has_embedding = (
            any(map(names.POOLED.search, self._ends.outputs))
            or "token_embeddings" in self._ends.outputs
        )
        return {*self._ends.outputs, *(["last_hidden_state"] if has_embedding else [])}

    def _of_whole(self, feeds: Tensors) -> dict[str, Any]:
        ends, roles = self._ends, self._ends.subject.roles
        known = {
            ends.tokens: "input_ids",
            ends.picture: "pixel_values",
            ends.sound: self._checkpoint.model.main_input_name,
            roles.positions: "position_ids",
            next(iter(roles.masks), None): "attention_mask",
        }
        arguments = {known.get(name, name): tensor for name, tensor in feeds.items()}
        if ends.picture and ends.has_channels_last:
            arguments["pixel_values"] = arguments["pixel_values"].movedim(-1, 1)
        return {n: t.long() if n.endswith("_ids") else t for n, t in arguments.items()}

    def _of_decoder(
        self, feeds: Tensors, pasts: Mapping[CachePlace, TorchTensor]
    ) -> dict[str, Any]:
        """Builds the arguments that run only the decoder of an encoder-decoder model.

        With a cross-attention cache the encoder's output is not read, but transformers still needs
        one, so zeros of the right length stand in.
        """
        config = self._checkpoint.model.config
        hidden = feeds.get(self._ends.encoded or "")
        if cross := [tensor for place, tensor in pasts.items() if place.is_cross]:
            width = getattr(config, "encoder", config).hidden_size
            hidden = torch.zeros(len(cross[0]), cross[0].shape[2], width)
        results = library("transformers.modeling_outputs")
        arguments = {
            "decoder_input_ids": feeds[self._ends.tokens or ""].long(),
            "encoder_outputs": results.BaseModelOutput(hidden),
        }
        for mask in self._ends.subject.roles.masks:
            arguments[
                "attention_mask" if names.ENCODER_MASK.search(mask) else "decoder_attention_mask"
            ] = feeds[mask]
        return arguments

    def _named(
        self, results: dict[str, Any], feeds: Tensors, *, keeps_cross: bool
    ) -> dict[str, TorchTensor]:
        """Gives the checkpoint's results under the names of the graph's outputs.

        If no output can be matched, the results keep their own names, and are paired later by order
        or by value.
        """
        stored = dict(_entries(results.get("cache", results.get("past_key_values"))))
        tensors = {name: value for name, value in results.items() if torch.is_tensor(value)}
        found = {}
        for name in self._ends.outputs:
            place = cache_place(name) if names.PRESENT.search(name) else None
            if place and place in stored and (keeps_cross or not place.is_cross):
                found[name] = stored[place]
            elif (own := "last_hidden_state" if name == "token_embeddings" else name) in tensors:
                found[name] = tensors[own]
            elif names.POOLED.search(name) and stages_after_graph(self._checkpoint.settings):
                found[name] = self._pooled(tensors["last_hidden_state"], feeds)
        return found or tensors

    def _pooled(self, hidden: TorchTensor, feeds: Tensors) -> TorchTensor:
        settings, masks = self._checkpoint.settings, self._ends.subject.roles.masks
        kept = feeds[masks[0]].bool() if masks else torch.ones(hidden.shape[:2], dtype=torch.bool)
        rows = (row[real].numpy() for row, real in zip(hidden, kept, strict=True))
        return torch.tensor(
            np.stack([after_stages(row, stages_after_graph(settings), settings) for row in rows])
        )


def _cache_of(pasts: Mapping[CachePlace, TorchTensor], *, has_cross: bool) -> Any:
    transformers = library("transformers")
    own, cross = transformers.DynamicCache(), transformers.DynamicCache()
    for place in sorted(place for place in pasts if not place.is_value):
        values = pasts[place._replace(is_value=True)]
        (cross if place.is_cross else own).update(pasts[place], values, place.layer)
    return transformers.EncoderDecoderCache(own, cross) if has_cross else own


def _entries(cache: Any) -> Iterator[tuple[CachePlace, TorchTensor]]:
    halves = (
        getattr(cache, "self_attention_cache", cache),
        getattr(cache, "cross_attention_cache", None),
    )
    for is_cross, half in zip((False, True), halves, strict=True):
        for number, layer in enumerate(getattr(half, "layers", ())):
            yield CachePlace(number, is_cross, is_value=False), layer.keys
            yield CachePlace(number, is_cross, is_value=True), layer.values


@dataclass
class SourceSide(Side):
    module: AsGraph

    def run(self, sample: Sample) -> Outcome:
        feeds = {
            name: torch.tensor(widened(np.asarray(v)).copy()) for name, v in sample.feeds.items()
        }
        try:
            with torch.no_grad(), warnings.catch_warnings(action="ignore"):
                return Outcome({name: as_exported(t) for name, t in self.module(**feeds).items()})
        except Exception as error:  # noqa: BLE001 - transformers raises errors of every class
            return Outcome({}, failure=Failure(Ending.FAILED, f"the checkpoint fails: {error}"))
