"""The worker's side of `Libraries`: runs onnxslim and onnxruntime's optimiser and quantisers."""

from __future__ import annotations

import io
import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

from onnxdoctor.model.ort_api import onnxruntime
from onnxdoctor.repair.speed.candidate import NotMadeError
from onnxdoctor.runtime.worker.complaints import tidy

_ATTENTIONS = {"Attention", "MultiHeadAttention", "GroupQueryAttention"}
# Where calibration clips an activation; covering the few values beyond it would waste most of the
# levels.
PERCENTILE = 99.999


@contextmanager
def _contained() -> Iterator[None]:
    """Hides what a library prints, and turns any exception from it into NotMadeError."""
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    except Exception as error:  # noqa: BLE001 - their errors share no base class
        raise NotMadeError(tidy(error) or type(error).__name__) from None


class _Calibration:
    """A calibration data reader that gives one sample at a time, to keep the memory bounded."""

    def __init__(self, samples: Sequence[dict[str, Any]]) -> None:
        self._samples, self._left = samples, iter(samples)

    def __len__(self) -> int:
        return len(self._samples)

    def set_range(self, start_index: int, end_index: int) -> None:
        self._left = iter(self._samples[start_index:end_index])

    def get_next(self) -> dict[str, Any] | None:
        return next(self._left, None)


class Tools:
    """Each method reads the model at `source` and writes one at `target`."""

    def __init__(self) -> None:
        tempfile.tempdir = str(Path.cwd())  # the scratch folder is removed even after a kill
        warnings.simplefilter("ignore")
        logging.disable()
        onnxruntime().set_default_logger_severity(4)

    @_contained()
    def slim(self, source: Path, target: Path) -> None:
        _save(import_module("onnxslim").slim(str(source)), target)

    @_contained()
    def fuse(
        self, source: Path, target: Path, kinds: Sequence[str], heads: int, width: int
    ) -> None:
        """Runs the transformer optimiser with each model type in `kinds`.

        It stops at the first that fuses attention. If none does, the first type's result is kept.
        """
        import onnx

        optimizer = import_module("onnxruntime.transformers.optimizer")
        _fold_constants(source, folded := target.with_name("folded.onnx"))
        for kind in kinds:
            # By default the optimiser reduces a mask to a length, which is wrong with left padding.
            options = optimizer.FusionOptions(kind)
            options.enable_embed_layer_norm = False
            options.use_raw_attention_mask(True)
            fused = optimizer.optimize_by_fusion(onnx.load(folded), kind, heads, width, options)
            has_attention = any(node.op_type in _ATTENTIONS for node in fused.nodes())
            if has_attention or kind == kinds[0]:
                _save(fused.model, target)
            if has_attention:
                break
            del fused  # frees this copy before the next is loaded
        for file in target.parent.glob(f"{folded.name}*"):
            file.unlink()

    @_contained()
    def quantise_dynamically(self, source: Path, target: Path, options: dict[str, Any]) -> None:
        # The quantiser cannot infer the types that fused nodes give, so float32 is the default.
        extra = {"EnableSubgraph": True, "DefaultTensorType": 1}
        import_module("onnxruntime.quantization").quantize_dynamic(
            source, target, use_external_data_format=True, extra_options=extra, **options
        )

    @_contained()
    def quantise_statically(
        self,
        source: Path,
        target: Path,
        options: dict[str, Any],
        samples: Sequence[dict[str, Any]],
        clips: bool,
    ) -> None:
        library = import_module("onnxruntime.quantization")
        methods = library.CalibrationMethod
        library.quantize_static(
            source,
            target,
            _Calibration(samples),
            activation_type=library.QuantType.QUInt8,
            calibrate_method=methods.Percentile if clips else methods.MinMax,
            use_external_data_format=True,
            extra_options={"CalibPercentile": PERCENTILE, "CalibStridedMinMax": 1},
            **options,
        )


def _fold_constants(source: Path, target: Path) -> None:
    """Folds constants with onnxruntime, since the optimiser's patterns expect that.

    The optimiser could do so itself, but would import PyTorch for it.
    """
    runtime = onnxruntime()
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    key = "session.optimized_model_external_initializers_file_name"
    options.add_session_config_entry(key, f"{target.name}.data")
    providers, unwanted = ["CPUExecutionProvider"], {"ConstantSharing"}
    runtime.InferenceSession(str(source), options, providers, disabled_optimizers=unwanted)


def _save(model: Any, target: Path) -> None:
    import onnx

    onnx.save(model, target, save_as_external_data=True, location=f"{target.name}.data")
