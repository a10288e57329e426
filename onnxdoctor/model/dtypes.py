"""Element types, by their numpy or ml_dtypes names."""

from typing import NamedTuple


class DType(NamedTuple):
    name: str
    code: int  # TensorProto.DataType
    spelling: str  # in operator schemas
    bits: int
    field: str  # where a TensorProto holds it when not as raw bytes
    packing: str | None  # struct's format character
    since_ir: int = 0


_ALL = (
    DType("float32", 1, "float", 32, "float_data", "f"),
    DType("uint8", 2, "uint8", 8, "int32_data", "B"),
    DType("int8", 3, "int8", 8, "int32_data", "b"),
    DType("uint16", 4, "uint16", 16, "int32_data", "H"),
    DType("int16", 5, "int16", 16, "int32_data", "h"),
    DType("int32", 6, "int32", 32, "int32_data", "i"),
    DType("int64", 7, "int64", 64, "int64_data", "q"),
    DType("string", 8, "string", 0, "string_data", None),
    DType("bool", 9, "bool", 8, "int32_data", "?"),
    DType("float16", 10, "float16", 16, "int32_data", "e"),
    DType("float64", 11, "double", 64, "double_data", "d"),
    DType("uint32", 12, "uint32", 32, "uint64_data", "I"),
    DType("uint64", 13, "uint64", 64, "uint64_data", "Q"),
    DType("complex64", 14, "complex64", 64, "float_data", None),
    DType("complex128", 15, "complex128", 128, "double_data", None),
    DType("bfloat16", 16, "bfloat16", 16, "int32_data", None, 4),
    DType("float8_e4m3fn", 17, "float8e4m3fn", 8, "int32_data", None, 9),
    DType("float8_e4m3fnuz", 18, "float8e4m3fnuz", 8, "int32_data", None, 9),
    DType("float8_e5m2", 19, "float8e5m2", 8, "int32_data", None, 9),
    DType("float8_e5m2fnuz", 20, "float8e5m2fnuz", 8, "int32_data", None, 9),
    DType("uint4", 21, "uint4", 4, "int32_data", None, 10),
    DType("int4", 22, "int4", 4, "int32_data", None, 10),
    DType("float4_e2m1fn", 23, "float4e2m1", 4, "int32_data", None, 11),
    DType("float8_e8m0fnu", 24, "float8e8m0", 8, "int32_data", None, 12),
    DType("uint2", 25, "uint2", 2, "int32_data", None, 13),
    DType("int2", 26, "int2", 2, "int32_data", None, 13),
    DType("float6_e2m3fn", 27, "float6e2m3", 6, "int32_data", None, 14),
    DType("float6_e3m2fn", 28, "float6e3m2", 6, "int32_data", None, 14),
)
BY_NAME = {dtype.name: dtype for dtype in _ALL}
BY_CODE = {dtype.code: dtype for dtype in _ALL}
BY_SPELLING = {dtype.spelling: dtype for dtype in _ALL}

INTEGER_RANGE = {
    d.name: (0, 2**d.bits - 1)
    if d.name[0] == "u"
    else (-(2 ** (d.bits - 1)), 2 ** (d.bits - 1) - 1)
    for d in _ALL
    if "int" in d.name
}
FLOATS = frozenset(dtype.name for dtype in _ALL if "float" in dtype.name)


def name_of(code: int | None) -> str | None:
    dtype = BY_CODE.get(code or 0)
    return dtype.name if dtype else None
