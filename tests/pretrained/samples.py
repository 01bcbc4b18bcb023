"""The exported models: a folder for each, with `model.onnx` and two sets of real inputs of unequal sizes."""

import os
from pathlib import Path

import numpy as np

CACHE = Path(os.environ["GRAFT_CACHE"]) / "pretrained" / "models"
SENTENCES = [
    "The ferry left the harbour an hour before the storm arrived.",
    "She planted tomatoes, beans and a row of sunflowers behind the old school, and watered them every day.",
    "Nobody answered the door.",
]
BATCHES = [SENTENCES[:1], SENTENCES[1:]]  # The second needs padding.

Feeds = dict[str, np.ndarray]


def save(name: str, samples: list[Feeds]) -> None:
    (CACHE / name).mkdir(parents=True, exist_ok=True)
    for index, feeds in enumerate(samples):
        np.savez(CACHE / name / f"inputs_{index}.npz", **feeds)


def load(name: str) -> list[Feeds]:
    return [dict(np.load(path)) for path in sorted((CACHE / name).glob("inputs_*.npz"))]
