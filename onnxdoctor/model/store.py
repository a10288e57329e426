"""A scratch file for new weights, so that they need no more memory than stored ones."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from onnxdoctor.model import dtypes, tensors, wire
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb

ALIGNMENT = 64  # bytes, so that a runtime can map each tensor


class WeightStore:
    """Its tensors can go into any model, for as long as the file is there."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def add(self, dtype: str, shape: Sequence[int], chunks: Iterable[bytes]) -> pb.TensorProto:
        tensor = pb.TensorProto(dims=shape, data_type=dtypes.BY_NAME[dtype].code)
        if (length := tensors.needed_entries(tensor)) < wire.LARGE:
            tensor.raw_data = b"".join(chunks)
            return tensor
        with self._file.open("ab") as stream:
            stream.write(bytes(-stream.tell() % ALIGNMENT))
            tensor.raw_data = wire.pointing_to(self._file, stream.tell(), length)
            stream.writelines(chunks)
        return tensor

    def borrow(self, tensor: pb.TensorProto, model: Model) -> pb.TensorProto:
        """A tensor of `model`, for use in another. Its data stays where it lies, if in a file."""
        extent = tensors.raw_extent(tensor, model)
        if extent is None or extent.length < wire.LARGE:
            whole = pb.TensorProto()
            whole.CopyFrom(tensors.loaded(tensor, model))
            return whole
        if not isinstance(extent.source, Path):
            return self.add(dtypes.BY_CODE[tensor.data_type].name, tensor.dims, extent.chunks())
        mark = wire.pointing_to(extent.source, extent.offset, extent.length)
        return pb.TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=mark)


def replace_data(tensor: pb.TensorProto, new: pb.TensorProto) -> None:
    """Its name and its notes stay."""
    for field in (*tensors.TYPED_FIELDS, "external_data", "data_location"):
        tensor.ClearField(field)
    tensor.data_type, tensor.raw_data = new.data_type, new.raw_data
