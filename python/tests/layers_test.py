"""The package's modules are layers."""

import ast
import graphlib
from collections.abc import Iterator
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "fftune"
FILES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py*")
    if path.suffix in (".py", ".pyi")
}


def imports_of(source: str) -> Iterator[str]:
    """Those inside functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.module and not node.level
            for alias in node.names:
                yield name if (name := f"{node.module}.{alias.name}") in FILES else node.module


def test_no_imports_form_a_circle() -> None:
    graph = {module: set(imports_of(path.read_text())) for module, path in FILES.items()}
    graphlib.TopologicalSorter(graph).prepare()
    graph["fftune._arrays"].update(imports_of("def late():\n  from fftune import _plan"))
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(graph).prepare()
