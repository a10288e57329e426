"""The JSON of records and its schema, on types that are declared for the purpose."""

import json
import pickle
import runpy
import sys
from importlib import import_module

import pytest
from jsonschema import Draft202012Validator

from onnxdoctor.support.records import to_json
from tests.support import ROOT

GENERATOR = runpy.run_path(str(ROOT / "scripts/generate_schema.py"))
FUTURE = "from __future__ import annotations\n"
IMPORTS = """
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Annotated, NamedTuple
from onnxdoctor.support.records import Count, Hidden, Key, Merged, Omitted, Unbounded, exported
"""
PARCEL = '''
class State(Enum):
    """Where a parcel is."""
    SENT = "sent"
    """It has left."""

class Size(NamedTuple):
    """How large a parcel is."""
    sides: tuple[Count, Count]
    """The width and the height."""
    weight: Annotated[Unbounded, Key("grams")]
    """The weight."""

@dataclass
class Parcel:
    """Something to send."""
    state: State
    """Where it is."""
    size: Merged[Size]
    secret: Hidden[bytes] = b""
    insured: Omitted[bool | None] = None
    """Whether it is insured."""
    stamps: Omitted[Annotated[dict[str, int], Key("postage")]] = field(default_factory=dict)
    """The stamps on it."""

    @exported
    def area(self) -> int:
        """The area of its top."""
        return self.size.sides[0] * self.size.sides[1]

    @property
    def private(self) -> int:
        return 1
'''
SECTIONS = '''
@dataclass(frozen=True)
class Section:
    pass

@dataclass(frozen=True)
class Result:
    """A result with sections."""
    path: str
    """The file."""
    sections: Merged[tuple[Section, ...]] = ()
'''
SECTION = '''
from declared.base import Section

@dataclass(frozen=True)
class Part(Section):
    {key}: {type}
    """What the section found."""
'''


@pytest.fixture
def declare(tmp_path, monkeypatch):
    """Writes the modules of a package `declared`, and imports only the one named `base`."""

    def write(head=FUTURE, **modules):
        (tmp_path / "declared").mkdir()
        for name, source in {"__init__": "", **modules}.items():
            (tmp_path / "declared" / f"{name}.py").write_text(head + IMPORTS + source)
        monkeypatch.syspath_prepend(tmp_path)
        return import_module("declared.base")

    yield write
    for name in [name for name in sys.modules if name.split(".")[0] == "declared"]:
        del sys.modules[name]
    for cached in ("_syntax", "_namespace"):
        GENERATOR[cached].cache_clear()


def schemas_of(record):
    definitions = GENERATOR["Definitions"]()
    definitions.schema(record)
    return definitions.schemas


@pytest.mark.parametrize("head", [FUTURE, ""], ids=["strings", "evaluated"])
def test_each_mark_shapes_the_json_and_the_schema_alike(declare, head):
    base = declare(head, base=PARCEL)
    bare = base.Parcel(base.State.SENT, base.Size((2, 3), float("nan")))
    full = base.Parcel(base.State.SENT, base.Size((2, 3), 1.5), b"x", False, {"blue": 2})
    always = {"state": "sent", "sides": [2, 3], "grams": None, "area": 6}
    assert to_json(bare) == always
    assert to_json(full) == always | {"grams": 1.5, "insured": False, "postage": {"blue": 2}}
    assert pickle.loads(pickle.dumps(full)) == full

    schemas = schemas_of(base.Parcel)
    assert schemas["Parcel"]["required"] == list(always)
    assert list(schemas["Parcel"]["properties"]) == list(to_json(full))
    assert schemas["Parcel"]["properties"]["area"]["description"] == "The area of its top."
    assert schemas["State"]["description"] == "Where a parcel is. `sent`: It has left."
    validator = Draft202012Validator({"$ref": "#/$defs/Parcel", "$defs": schemas})
    assert validator.is_valid(always) and validator.is_valid(to_json(full))
    for wrong in ({"state": "lost"}, {"sides": [2]}, {"sides": [2, -1]}, {"insured": None}):
        assert not validator.is_valid(always | wrong)


def test_sections_give_their_keys_to_the_parent_and_are_optional_in_the_schema(declare):
    base = declare(
        base=SECTIONS,
        timing=SECTION.format(key="seconds", type="float"),
        notes=SECTION.format(key="notes", type="tuple[str, ...]"),
    )
    schema = schemas_of(base.Result)["Result"]  # before anything has imported the sections
    assert list(schema["properties"]) == ["path", "notes", "seconds"]
    assert schema["required"] == ["path"]

    timing, notes = import_module("declared.timing").Part, import_module("declared.notes").Part
    assert to_json(base.Result("a")) == {"path": "a"}
    result = base.Result("a", (timing(0.5), notes(("slow",))))
    assert json.dumps(to_json(result)) == '{"path": "a", "seconds": 0.5, "notes": ["slow"]}'


def test_a_section_may_not_take_a_key_of_its_parent(declare):
    base = declare(base=SECTIONS, clash=SECTION.format(key="path", type="str"))
    with pytest.raises(GENERATOR["SchemaError"], match="repeats the key `path`"):
        schemas_of(base.Result)


def test_a_key_without_a_description_stops_the_generator(declare):
    base = declare(base=PARCEL.replace('"""The weight."""', ""))
    with pytest.raises(GENERATOR["SchemaError"], match=r"`declared\.base\.Size\.weight`"):
        schemas_of(base.Parcel)


def test_only_the_generator_imports_what_annotations_name(declare):
    holder = '''
if TYPE_CHECKING:
    from declared.heavy import Size

class Holder(NamedTuple):
    """It holds a size."""
    size: Omitted[Size | None] = None
    """The size."""
'''
    base = declare(base=holder, heavy=PARCEL)
    assert to_json(base.Holder()) == {}
    assert "declared.heavy" not in sys.modules
    assert set(schemas_of(base.Holder)) == {"Holder", "Size"}


def test_a_value_with_no_json_form_is_refused():
    with pytest.raises(TypeError, match="`bytes` has no JSON form"):
        to_json({"picture": b"x"})
