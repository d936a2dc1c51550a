"""The options that `fftune.configure` has set, and their form for the library."""

import os
from collections.abc import Mapping
from typing import Any

from fftune import _core

# In force unless FFTUNE_MODE or an option says otherwise.
DEFAULT_MODE = "adaptive"

_configured: dict[str, Any] = {}


def replace(options: Mapping[str, Any]) -> None:
    """Raises for a bad option, and then changes nothing."""
    native({**dict.fromkeys(_configured), **options})
    _configured.clear()
    _configured.update(options)


def given(name: str, own: Mapping[str, Any] | None = None) -> Any:
    """A plan's `own` options come first. None if neither has it."""
    return (own or {}).get(name, _configured.get(name))


def mode() -> str:
    """That of `native({})`, in far less time."""
    return given("mode") or os.environ.get("FFTUNE_MODE") or DEFAULT_MODE


def native(own: Mapping[str, Any]) -> _core.Options:
    """Raises for a bad option."""
    options = {name: value for name, value in {**_configured, **own}.items() if value is not None}
    if not os.environ.get("FFTUNE_MODE"):
        options.setdefault("mode", DEFAULT_MODE)
    if options.get("device") == "host":
        options["device"] = _core.HOST
    if isinstance(options.get("cache"), os.PathLike):
        options["cache"] = os.fspath(options["cache"])
    return _core.Options(options)
