"""Writes docs/report.schema.json from the types of the results. `make docs` runs this.

A key is described by the docstring below its field or in its property, and an object by the first
paragraph of its class's docstring. `onnxdoctor/support/records.py` explains the marks on fields.
"""

import ast
import inspect
import json
import pkgutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from functools import cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from onnxdoctor.core.inferred import InferResult
from onnxdoctor.core.results import CheckResult, ModelResult
from onnxdoctor.diff.pytorch.results import TorchResult
from onnxdoctor.examination.result import RunResult
from onnxdoctor.report import json_report
from onnxdoctor.support.records import Mark, Member, is_record, members

FILE = Path(__file__).parents[1] / "docs" / "report.schema.json"
BATCH_RESULTS = {
    "check": CheckResult,
    "infer": InferResult,
    "run": RunResult,
    "compare_torch": TorchResult,
}
OTHER_REPORTS = {
    "diff": json_report.DiffReport,
    "reduce": json_report.ReduceReport,
    "repair": json_report.RepairReport,
    "explain": json_report.ExplainReport,
}
DESCRIPTION = (
    "A whole `json` report, or one line of a `jsonl` report. Keys may be added within a "
    "`schema_version`, but none is renamed or removed. A number that is not finite is null."
)
SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
# Any status but `ok` comes with a diagnostic that says why.
FAILURE_HAS_A_REASON = {
    "if": {"properties": {"status": {"const": "ok"}}},
    "else": {"properties": {"diagnostics": {"minItems": 1}}},
}

Schema = dict[str, Any]


class SchemaError(Exception):
    pass


class Definitions:
    """Makes the schemas of types, and collects those of records and enums for `$defs`."""

    def __init__(self) -> None:
        self.schemas: dict[str, Schema] = {}
        self._types: dict[str, Any] = {}

    def schema(self, hint: Any, argument: Any = None) -> Schema:
        """`argument` is what a type variable in `hint` stands for."""
        origin, args = get_origin(hint) or hint, get_args(hint)
        if isinstance(hint, TypeVar):
            return self.schema(argument or hint.__bound__)
        if origin is Annotated:
            if Mark.UNBOUNDED in args:
                return self.schema(float | None)
            return self.schema(args[0], argument) | ({"minimum": 0} if Mark.COUNT in args else {})
        if origin in (Union, UnionType):
            return _any_of([self.schema(arg, argument) for arg in args])
        if origin is Literal:
            return {"enum": list(args)}
        if origin in SCALARS:
            return {"type": SCALARS[origin]}
        if is_record(origin) or issubclass(origin, Enum):
            return self._reference(origin, *args)
        if issubclass(origin, Mapping):
            return {"type": "object", "additionalProperties": self.schema(args[1], argument)}
        if issubclass(origin, Iterable) and args:
            items = _any_of([self.schema(arg, argument) for arg in args if arg is not ...])
            is_fixed = origin is tuple and ... not in args
            length = {"minItems": len(args), "maxItems": len(args)} if is_fixed else {}
            return {"type": "array", "items": items, **length}
        raise SchemaError(f"`{hint}` has no JSON form")

    def _reference(self, kind: type, argument: Any = None) -> Schema:
        name = kind.__name__ + (f"Of{argument.__name__}" if argument else "")
        if name not in self._types:
            self._types[name] = kind  # before its fields, which may refer to it
            body = _enum(kind) if issubclass(kind, Enum) else self._object(kind, argument)
            self.schemas[name] = {"description": _description(kind), **body}
        elif self._types[name] is not kind:
            raise SchemaError(f"two exported types are named `{name}`")
        return {"$ref": f"#/$defs/{name}"}

    def _object(self, record: type, argument: Any) -> Schema:
        found: Schema = {"type": "object", "required": [], "properties": {}}
        self._add_keys(found, record, argument, is_required=True)
        return found

    def _add_keys(self, found: Schema, record: type, argument: Any, is_required: bool) -> None:
        if issubclass(record, ModelResult):
            found |= FAILURE_HAS_A_REASON
        for member in members(record):
            hint = _type_of(member)
            if member.is_merged:
                self._merge(found, member, argument, is_required)
                continue
            if member.is_omitted and member.default is None:
                hint = _without_none(hint)
            described = {"description": _description(member.owner, member.attribute)}
            described |= self.schema(hint, argument)
            if found["properties"].setdefault(member.key, described) != described:
                raise SchemaError(f"`{record.__name__}` repeats the key `{member.key}`")
            if is_required and not member.is_omitted:
                found["required"].append(member.key)

    def _merge(self, found: Schema, member: Member, argument: Any, is_required: bool) -> None:
        declared = _unmarked(_type_of(member))
        hint = _without_none(declared)
        origin, args = get_origin(hint), get_args(hint)
        if origin is None:
            record = argument if isinstance(hint, TypeVar) else hint
            self._add_keys(found, record, None, is_required and hint == declared)
        elif issubclass(origin, Mapping):
            described = {"description": _description(member.owner, member.attribute)}
            found["additionalProperties"] = described | self.schema(args[1])
        else:
            for record in _subclasses(args[0]):
                self._add_keys(found, record, None, is_required=False)


def _enum(kind: type[Enum]) -> Schema:
    """If the members have docstrings, the description lists what each value means."""
    said = _docstrings(kind)
    meanings = [f"`{member.value}`: {said[member.name]}" for member in kind if member.name in said]
    description = " ".join([_description(kind), *meanings])
    return {"description": description, "enum": [member.value for member in kind]}


def _any_of(options: list[Schema]) -> Schema:
    """A union, with the options that are plain types written as one list of types."""
    options = [option for n, option in enumerate(options) if option not in options[:n]]
    if len(options) == 1:
        return options[0]
    if any(set(option) != {"type"} for option in options):
        return {"anyOf": options}
    names = (o["type"] if isinstance(o["type"], list) else [o["type"]] for o in options)
    return {"type": list(dict.fromkeys(name for some in names for name in some))}


def _unmarked(hint: Any) -> Any:
    return get_args(hint)[0] if get_origin(hint) is Annotated else hint


def _without_none(hint: Any) -> Any:
    union = _unmarked(hint)
    if get_origin(union) not in (Union, UnionType):
        return hint
    return Union[tuple(arg for arg in get_args(union) if arg is not NoneType)]  # noqa: UP007


def _subclasses(base: type) -> list[type]:
    """All the subclasses of `base`. Each may have a file of its own in the package of `base`."""
    package = import_module(sys.modules[base.__module__].__package__ or "")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)

    def below(kind: type) -> Iterator[type]:
        for subclass in kind.__subclasses__():
            yield subclass
            yield from below(subclass)

    return sorted(below(base), key=lambda kind: (kind.__module__, kind.__name__))


def _type_of(member: Member) -> Any:
    if not isinstance(member.annotation, str):
        return member.annotation
    return eval(member.annotation, _namespace(member.owner.__module__))


@cache
def _namespace(module: str) -> dict[str, Any]:
    """The names of a module, with those that it imports only for type checkers."""
    names = dict(vars(sys.modules[module]))
    for node in _syntax(module).body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            exec(ast.unparse(ast.Module(node.body, [])), names)
    return names


@cache
def _syntax(module: str) -> ast.Module:
    return ast.parse(inspect.getsource(sys.modules[module]))


@cache
def _docstrings(owner: type) -> dict[str, str]:
    """The first paragraph of each docstring in a class, by attribute. Its own is under ""."""
    classes = (node for node in _syntax(owner.__module__).body if isinstance(node, ast.ClassDef))
    declaration = next(node for node in classes if node.name == owner.__name__)
    found = {"": ast.get_docstring(declaration)}
    for node, following in pairwise([*declaration.body, None]):
        match node, following:
            case ast.FunctionDef(name), _:
                found[name] = ast.get_docstring(node)
            case (
                ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]),
                ast.Expr(ast.Constant(str(text))),
            ):
                found[name] = inspect.cleandoc(text)
    return {name: " ".join(text.split("\n\n")[0].split()) for name, text in found.items() if text}


def _description(owner: type, attribute: str = "") -> str:
    if attribute not in _docstrings(owner):
        name = ".".join(filter(None, [owner.__module__, owner.__name__, attribute]))
        raise SchemaError(f"`{name}` is exported to JSON, and has no docstring to describe it")
    return _docstrings(owner)[attribute]


def schema() -> Schema:
    definitions = Definitions()
    reports = {
        command: {
            "if": {"required": ["path"]},
            "then": definitions.schema(json_report.Line[result]),
            "else": definitions.schema(json_report.BatchReport[result]),
        }
        for command, result in BATCH_RESULTS.items()
    }
    reports |= {command: definitions.schema(report) for command, report in OTHER_REPORTS.items()}
    command = {"description": _description(json_report.Report, "command"), "enum": list(reports)}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"onnxdoctor report, version {json_report.Report.schema_version}",
        "description": DESCRIPTION,
        "required": ["schema_version", "command"],
        "properties": {"command": command},
        "allOf": [
            {"if": {"properties": {"command": {"const": name}}}, "then": report}
            for name, report in reports.items()
        ],
        "$defs": dict(sorted(definitions.schemas.items())),
    }


def text() -> str:
    return json.dumps(schema(), indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    FILE.write_text(text(), encoding="utf-8", newline="\n")
