"""Downloads ONNX files from Hugging Face, and makes real inputs for them. They stay in the hub's cache."""

import json
import re
import subprocess
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np
import samples
from huggingface_hub import hf_hub_download


def phonemes(text):
    command = ["espeak-ng", "-q", "--ipa", "-v", "en-us", text]
    return " ".join(subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout.split())


def vocabulary(repository):
    return json.loads(Path(hf_hub_download(repository, "tokenizer.json")).read_bytes())["model"]["vocab"]


def minilm(file, repository="Xenova/all-MiniLM-L6-v2"):
    ids, inputs = vocabulary(repository), []
    for batch in samples.BATCHES:
        rows = [["[CLS]", *re.findall(r"\w+|\S", text.lower()), "[SEP]"] for text in batch]
        columns = zip_longest(*rows, fillvalue="[PAD]")
        tokens = np.array([[ids.get(word, ids["[UNK]"]) for word in column] for column in columns]).T
        mask = np.int64(tokens != ids["[PAD]"])
        inputs.append({"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * tokens})
    return hf_hub_download(repository, file), inputs


def piper(repository="rhasspy/piper-voices", file="en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"):
    ids = json.loads(Path(hf_hub_download(repository, f"{file}.json")).read_bytes())["phoneme_id_map"]
    inputs = []
    for text in samples.SENTENCES[::2]:
        row = [ids[letter][0] for letter in "_".join(f"^{phonemes(text)}$")]
        scales = np.float32([0, 1, 0])  # No noise, so that runs agree.
        inputs.append({"input": np.array([row]), "input_lengths": np.array([len(row)]), "scales": scales})
    return hf_hub_download(repository, file), inputs


def kokoro(file, repository="onnx-community/Kokoro-82M-v1.0-ONNX"):
    ids = vocabulary(repository)
    voice = {"style": np.zeros((1, 256), np.float32), "speed": np.float32([1])}  # Voices are separate files.
    rows = ([ids[letter] for letter in f"${phonemes(text)}$"] for text in ("Nobody came.", "Good morning."))
    return hf_hub_download(repository, file), [{"input_ids": np.array([row]), **voice} for row in rows]


MODELS = {
    "minilm": partial(minilm, "onnx/model.onnx"),
    "minilm_int8": partial(minilm, "onnx/model_quantized.onnx"),
    "piper": piper,
    "kokoro": partial(kokoro, "onnx/model.onnx"),
    "kokoro_int8": partial(kokoro, "onnx/model_quantized.onnx"),
}
