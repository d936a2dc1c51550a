"""All that an executable must know to make a plan, as JSON. Unlike a pickle, reading it runs no code."""

import dataclasses
import json
import operator
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from fftune import _core, _draft, _trace
from fftune._draft import Draft
from fftune._errors import InputError


class Request(NamedTuple):
    draft: Draft
    scalars: tuple[float, ...]
    workers: int
    options: Mapping[str, Any]


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (hasattr(kind, "_fields") or dataclasses.is_dataclass(kind))


_RECORDS = {
    name: kind
    for name, kind in (*vars(_draft).items(), *vars(_trace).items(), ("Request", Request))
    if _is_record(kind)
}


def _plain(value: Any) -> Any:
    if isinstance(value, _core.Words):
        return {"is": "Words", "text": value.text}
    if _is_record(type(value)):
        fields = value._asdict() if hasattr(value, "_fields") else vars(value)
        defaults = getattr(value, "_field_defaults", {})
        said = {name: one for name, one in fields.items() if name not in defaults or one != defaults[name]}
        return {"is": type(value).__name__, **_plain(said)}
    if isinstance(value, Mapping):
        return {name: _plain(one) for name, one in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    if value is None or isinstance(value, str | int | float):
        return value
    return os.fspath(value) if isinstance(value, os.PathLike) else operator.index(value)


def _rebuilt(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_rebuilt, value))
    if not isinstance(value, dict):
        return value
    fields = {name: _rebuilt(one) for name, one in value.items()}
    kind = fields.pop("is", None)
    if kind == "Words":
        return _core.Words(fields["text"])
    return _RECORDS[kind](**fields) if kind else fields


def write(request: Request) -> str:
    return json.dumps([_core.VERSION, _plain(request)], separators=(",", ":"))


def read(text: str) -> Request:
    version, plain = json.loads(text)
    if version != _core.VERSION:
        raise InputError(f"this call was exported by fftune {version}; export it again with {_core.VERSION}")
    request: Request = _rebuilt(plain)
    return request
