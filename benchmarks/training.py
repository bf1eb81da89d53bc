"""The classifier's training against a plain fp32 DataLoader loop, and a whole default run.

Both loops see whole 256 px frames, 32 a step. Ours fixes batch norm, the stem and the first stage.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import PIL.Image
import torch
from torch.utils.data import DataLoader, RandomSampler
from torchvision import models, transforms

import synth
from synth.dataset import schema
from synth_eval.backbones import weights_file
from synth_eval.backbones.weights import read_weights
from synth_eval.calibration.scenes import scenes_of
from synth_eval.methods import build_detector
from synth_eval.results.records import read_run
from synth_eval.settings import ClassifierSettings
from synth_eval.tensors.devices import pick_device
from synth_eval.training.frames import Frames
from synth_eval.training.trainer import Trainer

from .inputs import Bench
from .measuring import EVALUATE, Row, command

BATCH = 2 * ClassifierSettings().pairs_per_step
DEVICE = pick_device()
WARM_UP, STEPS = (2, 8) if DEVICE.type == "cpu" else (20, 220)


class Files(torch.utils.data.Dataset):
    def __init__(self, dataset: synth.Dataset, rows: Sequence[schema.Row]) -> None:
        self.items = [(dataset.root / row.file_name, row.label) for row in rows]
        self.prepare = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.45, 0.22)])

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        path, label = self.items[index]
        return self.prepare(PIL.Image.open(path).convert("RGB")), label


def images_per_second(train: Callable[[Callable[[int], None]], None]) -> float:
    marks = []

    def after_step(done: int) -> None:
        if done in (WARM_UP, STEPS):
            torch.zeros(1, device=DEVICE).item()  # waits for the device
            marks.append(time.perf_counter())

    train(after_step)
    return BATCH * (STEPS - WARM_UP) / (marks[1] - marks[0])


def plain_rate(dataset: synth.Dataset) -> float:
    network, files = models.resnet34(num_classes=2).to(DEVICE), Files(dataset, dataset.rows)
    optimiser = torch.optim.AdamW(network.parameters())
    sampler = RandomSampler(files, replacement=True, num_samples=BATCH * STEPS)
    loader = DataLoader(files, BATCH, sampler=sampler, num_workers=0 if DEVICE.type == "cpu" else 4)

    def train(after_step: Callable[[int], None]) -> None:
        for done, (images, labels) in enumerate(islice(loader, STEPS), 1):
            optimiser.zero_grad()
            logits = network(images.to(DEVICE))
            torch.nn.functional.cross_entropy(logits, labels.to(DEVICE)).backward()
            optimiser.step()
            after_step(done)

    return images_per_second(train)


def our_rate(dataset: synth.Dataset, side: int) -> float:
    category = dataset.rows[0].category
    scenes = scenes_of(dataset, category, 0)
    frames = Frames.of(dataset, category, scenes, 256, DEVICE)
    weights = read_weights(weights_file("resnet34", None))
    settings = ClassifierSettings(steps=STEPS, crop=side)
    classifier = build_detector(settings, "resnet34", weights, frames.size).ready_on(DEVICE)

    def train(after_step: Callable[[int], None]) -> None:
        rng = torch.Generator(DEVICE)
        classifier.learn(Trainer(frames, scenes, rng, "", lambda _, n, __: after_step(n)))

    return images_per_second(train)


def training(bench: Bench) -> Iterator[Row]:
    with bench.workspace() as here:
        made = synth.generate(synth.load_recipe("paper", count=100), bench.large, here / "few")
        dataset = synth.open_dataset(made.root)
        plain = "a plain fp32 DataLoader loop on whole frames", BATCH / plain_rate(dataset)
        for what, side in (("whole frames", 256), ("its default crops", ClassifierSettings().crop)):
            rate = our_rate(dataset, side)
            yield Row(f"a classifier step on {what}", BATCH / rate, *plain, f"{rate:.0f} images/s")

        synth.generate("general", bench.large, here / "out")
        cost = command(EVALUATE, "run", "--synth-dir", "out", "--out", "run", cwd=here)
        work = sum(result.seconds for result in read_run(here / "run").results)
        baseline = "its experiments, without start-up or report"
        yield Row(
            "a default `evaluate run`", cost.seconds, baseline, work, f"{cost.megabytes:.0f} MB"
        )
