from collections.abc import Iterator
from pathlib import Path

import pytest
from places import NAMES, Place, place_named

import fftune


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--mode", default="", help="a value of FFTUNE_MODE; by default it is unset, as for users"
    )


@pytest.fixture(autouse=True)
def fresh(request: pytest.FixtureRequest, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    """Each test starts with no plans and an empty cache, and the user's cache is left alone."""
    monkeypatch.setenv("FFTUNE_MODE", request.config.getoption("mode"))
    monkeypatch.setenv("FFTUNE_CACHE", str(tmp_path / "cache.db"))
    monkeypatch.delenv("FFTUNE_SITE_CACHE", raising=False)
    yield
    fftune.configure()


@pytest.fixture(params=NAMES)
def place(request: pytest.FixtureRequest) -> Place:
    return place_named(request.param)


@pytest.fixture(params=[name for name in NAMES if name != "jax"])
def mutable(request: pytest.FixtureRequest) -> Place:
    """A library with views and writable arrays."""
    return place_named(request.param)


@pytest.fixture(params=["torch", "torch_gpu"])
def tensors(request: pytest.FixtureRequest) -> Place:
    return place_named(request.param)


@pytest.fixture
def gpu() -> Place:
    return place_named("torch_gpu")
