"""From a folder of labelled people to network.onnx and finder.onnx."""

import logging
import math
import os
import time
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from bodyseg.core.storage import PathLike
from bodyseg.datasets import read_backgrounds, read_people, read_scenes
from bodyseg.datasets.records import read_picture
from bodyseg.detectors.network import Network
from bodyseg.detectors.network.canvas import CANVASES
from bodyseg.errors import BodysegError
from bodyseg.learning.holdout import is_held_out
from bodyseg.learning.network.crops import Crops
from bodyseg.learning.network.examples import Example, read_example
from bodyseg.learning.network.export import export
from bodyseg.learning.network.losses import finder_losses, person_losses
from bodyseg.learning.network.mistakes import find_mistakes
from bodyseg.learning.network.models import FinderNetwork, PersonNetwork
from bodyseg.learning.network.scenes import Scene, scene_batches, small_scene
from bodyseg.learning.network.training import Training

SMALL_CANVASES = np.array([(96, 192), (128, 160), (128, 128), (160, 128)])
FINDER_SHARE = 0.14  # of the time
MINING_SHARE = 0.015
FINDER_STARTS = 0.26  # this far through the person network's training
FULL_SIZE_STARTS = 0.45
SMALLEST_MASK = 64  # pixels
HELD_OUT_BACKGROUNDS = 5  # one in this many, kept for choosing thresholds


def fit_network(data: PathLike, out: PathLike, *, minutes: float = 110, seed: int = 0) -> None:
    """Train the person network and the finder, on a GPU if torch sees one.

    Parameters
    ----------
    data : path
        A folder of labelled people, scenes and backgrounds. Only its train split is used.
    out : path
        The folder for network.onnx and finder.onnx. Checkpoints are written there every minute,
        and removed at the end. A run that finds them carries on from them.
    minutes : float
        The length of the whole training, over which the learning rate falls.
    seed : int
        Seeds the weights and the crops. Training goes by the clock, so two runs still differ.
    """
    if not 0 < minutes < math.inf:
        raise BodysegError(f"minutes must be a positive number, not {minutes}")
    # With several canvases, oneDNN's default caches overflow and each step takes a third longer.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "8192")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "8192")
    torch.manual_seed(seed)
    examples, scenes, backgrounds = read_training_data(data)
    out, seconds = Path(out), 60 * minutes
    out.mkdir(parents=True, exist_ok=True)

    model = PersonNetwork()
    model.trunk.backbone.load_imagenet()
    people_seconds = seconds * (1 - FINDER_SHARE)
    people = Training(model, person_losses, out / "network.safetensors", people_seconds)
    crops = Crops(examples, backgrounds, np.random.default_rng([seed, people.steps]))
    people.run(crops.batches(SMALL_CANVASES), FINDER_STARTS)

    finder_model = FinderNetwork()
    finder_model.trunk.load_state_dict(people.average.get_submodule("trunk").state_dict())
    finder = Training(
        finder_model, finder_losses, out / "finder.safetensors", seconds * FINDER_SHARE
    )
    finder.run(scene_batches(scenes, crops), 1)
    export(finder.average, out / "finder.onnx")

    network = Network(out / "network.onnx", out / "finder.onnx")
    empty = [small_scene(picture) for picture in backgrounds]
    deadline = time.monotonic() + seconds * MINING_SHARE
    for scene in tqdm(empty + scenes, "wrong boxes", mininterval=5):
        crops.mistakes += find_mistakes(network, scene)
        if time.monotonic() > deadline:
            break

    people.run(crops.batches(SMALL_CANVASES), FULL_SIZE_STARTS)
    people.run(crops.batches(CANVASES), 1)
    export(people.average, out / "network.onnx")
    people.checkpoint.unlink()
    finder.checkpoint.unlink()


def read_training_data(data: PathLike) -> tuple[list[Example], list[Scene], list[np.ndarray]]:
    """People, scenes and backgrounds, less those that are held out."""
    people = [person for person in read_people(data, "train") if not is_held_out(person)]
    examples = [read_example(person) for person in people if person.mask is not None]
    examples = [example for example in examples if example.figure().sum() >= SMALLEST_MASK]
    if not examples:
        raise BodysegError(f"{data} has no train people with masks, which the network needs")
    if left_out := len(people) - len(examples):
        logging.getLogger("bodyseg").warning("Leaving out %d people with no usable mask.", left_out)
    paths = enumerate(read_backgrounds(data, "train"))
    backgrounds = [
        small_scene(read_picture(path)).picture
        for number, path in paths
        if number % HELD_OUT_BACKGROUNDS
    ]
    if not backgrounds:
        raise BodysegError(f"the network needs at least two train photos without people in {data}")
    scenes = [
        small_scene(photo.read_image(), photo.boxes)
        for photo in read_scenes(data, "train")
        if not is_held_out(photo)
    ]
    return examples, scenes, backgrounds
