"""A pytest plugin that runs SciPy's own tests of fftconvolve, correlate and welch on fftune's.

pytest -p scipy_signal --pyargs scipy.signal.tests.test_signaltools scipy.signal.tests.test_spectral
"""

import pytest

import fftune

CLASSES = ("TestFFTConvolve", "TestCorrelate", "TestCorrelateReal", "TestCorrelateComplex", "TestWelch")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items[:] = [item for item in items if any(f"::{name}::" in item.nodeid for name in CLASSES)]


@pytest.fixture(autouse=True)
def replaced(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    for name in ("fftconvolve", "correlate", "welch"):
        if hasattr(request.module, name):
            monkeypatch.setattr(request.module, name, getattr(fftune.signal, name))


def pytest_sessionfinish(session: pytest.Session) -> None:
    if not fftune.cache.plans():
        pytest.exit("no test reached fftune", returncode=1)
