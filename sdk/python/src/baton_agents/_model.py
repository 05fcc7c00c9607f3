"""The base of the wire's types, and JSON as this package writes it."""

import functools
import hashlib
import json
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import to_jsonable_python

from ._english import ENUMERATED, FIELDS, VALUES

_camel = functools.lru_cache(to_camel)


class Model(BaseModel):
    # Unknown fields are kept, so that a later server's survive a read and a write, and Baton names a misspelt one.
    model_config = ConfigDict(
        alias_generator=lambda name: to_camel(name.rstrip("_")), populate_by_name=True, extra="allow", defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _in_english(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = {FIELDS.get(name, name): value for name, value in given.items()}
        return fields | {name: VALUES.get(fields[name], fields[name]) for name in ENUMERATED & fields.keys()}


def present(**fields: Any) -> dict[str, Any]:
    """Those that are not None, under the wire's names."""
    return {_camel(name): value for name, value in fields.items() if value is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, Model):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    return to_jsonable_python(value)


def dumps(value: Any) -> bytes:
    """Takes models, dataclasses, dates and decimals too. Half of a character is written as its escape."""
    text = json.dumps(value, default=_plain, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-8", "backslashreplace")


def as_json(value: Any) -> Any:
    return json.loads(dumps(value))


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(as_json(values), sort_keys=True).encode()).hexdigest()[:32]
