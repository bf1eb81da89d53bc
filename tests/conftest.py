import shutil

import pytest
from hypothesis import Phase, settings

from synth.rendered import write_sample_parts

from .helpers import quick_generate

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    phases=[Phase.generate],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    write_sample_parts(folder, good=40, test=4, size=96)
    return folder


@pytest.fixture(scope="session")
def dataset(parts, tmp_path_factory):
    return quick_generate(parts, tmp_path_factory.mktemp("dataset"), "size: 96", count=120)


@pytest.fixture
def dataset_copy(dataset, tmp_path):
    return shutil.copytree(dataset.root, tmp_path / "copy")


@pytest.fixture(scope="session")
def weights():
    """ResNet18's ImageNet weights, downloaded once."""
    from synth_eval.backbones import weights_file

    return weights_file("resnet18", None)


@pytest.fixture(scope="session")
def summary(dataset, weights, tmp_path_factory):
    """A short run of every method on the gear."""
    import synth_eval
    from synth_eval.options import METHODS

    return synth_eval.run(
        dataset.root,
        tmp_path_factory.mktemp("run"),
        methods=METHODS,
        categories=["rendered_gear"],
        options=synth_eval.Options("resnet18", weights, steps=15, device="cpu"),
    )


@pytest.fixture
def run(weights, tmp_path):
    import synth_eval
    from synth_eval import Options

    def run(root, out="run", method="pretrained", steps=3, device="cpu", **arguments):
        options = arguments.pop("options", Options("resnet18", weights, steps, device=device))
        arguments.setdefault("categories", ["rendered_gear"])
        return synth_eval.run(root, tmp_path / out, methods=[method], options=options, **arguments)

    return run


@pytest.fixture(params=["pretrained", "classifier", "patch", "padim"])
def model_path(request, summary):
    return summary.folder / f"models/rendered_gear/{request.param}-seed0.safetensors"


@pytest.fixture
def patch_model(summary):
    return summary.folder / "models/rendered_gear/patch-seed0.safetensors"
