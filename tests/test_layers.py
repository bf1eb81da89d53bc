"""Folders import one way."""

import ast

import pytest

from .helpers import REPOSITORY

# Each may import only from those before it.
ORDER = {
    "synth": "plumbing recipe dataset source foreground defects examples generation "
    "curation rendered demo cli",
    "evaluate": "options settings calibration inspection tensors backbones densities training "
    "methods models results report prediction runs cli",
}
WITHOUT_TORCH = ["options", "settings", "calibration", "inspection"]


def imports(package, layer):
    """The dotted names that a layer's files import, with relative ones made absolute."""
    root = REPOSITORY / package
    for path in [*root.glob(f"{layer}.py"), *root.glob(f"{layer}/**/*.py")]:
        home = path.relative_to(REPOSITORY).parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                start = [*home[: -node.level], *(node.module.split(".") if node.module else [])]
                yield from ([*start, alias.name] for alias in node.names)


@pytest.mark.parametrize("package", ORDER)
def test_each_layer_imports_only_from_those_before_it(package):
    order = ORDER[package].split()
    assert set(order) == {path.stem for path in (REPOSITORY / package).glob("[a-z]*")} - {"py"}
    for number, layer in enumerate(order):
        used = {name[1] for name in imports(package, layer) if name[0] == package}
        assert used <= set(order[: number + 1]), layer


def test_the_evaluator_never_synthesises():
    names = (name for name in imports("evaluate", "*") if name[0] == "synth")
    assert {name[1] for name in names} == {"plumbing", "dataset", "source"}


@pytest.mark.parametrize("layer", WITHOUT_TORCH)
def test_the_first_layers_need_no_torch(layer):
    assert not {name[0] for name in imports("evaluate", layer)} & {"torch", "torchvision", "timm"}
