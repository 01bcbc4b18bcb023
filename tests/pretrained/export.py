"""Exports pretrained models from Hugging Face into the cache, at full size and with dynamic axes.

Usage: export.py NAME...
A name ends in _ts for PyTorch's TorchScript exporter, and in _dyn for its default one.
"""

import io
import logging
import shutil
import subprocess
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import samples
import scipy.io.wavfile
import scipy.signal
import skimage.data
import torch
import transformers as hf

RATE = 16000
TEXT = {0: "batch", 1: "sequence"}
BATCH = {0: "batch"}


@dataclass
class Case:
    model: torch.nn.Module
    axes: dict[str, dict[int, str]]  # The inputs, in order, and their dynamic axes.
    outputs: list[str]
    inputs: list[dict]  # One set for each of samples.BATCHES.
    call: Callable | None = None  # From the inputs to the outputs, if the model does not have those names.


class Wrapper(torch.nn.Module):
    def __init__(self, case):
        super().__init__()
        self.model, self.case = case.model, case

    def forward(self, *values):
        named = dict(zip(self.case.axes, values, strict=True))
        if self.case.call:
            return self.case.call(**named)
        results = self.model(**named)
        return tuple(results[name] for name in self.case.outputs)


def tokens(repository, prefix=""):
    tokenizer = hf.AutoTokenizer.from_pretrained(repository)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    batches = ([prefix + text for text in batch] for batch in samples.BATCHES)
    return [dict(tokenizer(batch, padding=True, return_tensors="pt")) for batch in batches]


def pictures(repository, *options):
    processor = hf.AutoImageProcessor.from_pretrained(repository)
    batches = [[skimage.data.coffee()], [skimage.data.astronaut(), skimage.data.coffee()]]
    return [
        dict(processor(batch, return_tensors="pt", **more))
        for batch, more in zip(batches, options or [{}, {}], strict=True)
    ]


def speak(text):
    sound = subprocess.run(["espeak-ng", "--stdout", text], check=True, capture_output=True).stdout
    rate, wave = scipy.io.wavfile.read(io.BytesIO(sound))
    return scipy.signal.resample_poly(wave / 32768, RATE, rate)


def speech(repository, **options):
    extractor = hf.AutoFeatureExtractor.from_pretrained(repository)
    batches = ([speak(text) for text in batch] for batch in samples.BATCHES)
    return [dict(extractor(batch, sampling_rate=RATE, return_tensors="pt", **options)) for batch in batches]


def resnet50(repository="microsoft/resnet-50"):
    model = hf.AutoModelForImageClassification.from_pretrained(repository)
    return Case(model, {"pixel_values": BATCH}, ["logits"], pictures(repository))


def vit():
    return resnet50("google/vit-base-patch16-224")


def detr(repository="facebook/detr-resnet-50"):
    sizes = [{"size": {"shortest_edge": edge, "longest_edge": 2 * edge}} for edge in (400, 250)]
    image = {"pixel_values": {0: "batch", 2: "height", 3: "width"}}
    mask = {"pixel_mask": {0: "batch", 1: "height", 2: "width"}}
    model = hf.AutoModelForObjectDetection.from_pretrained(repository)
    return Case(model, image | mask, ["logits", "pred_boxes"], pictures(repository, *sizes))


def bert(repository="google-bert/bert-base-uncased"):
    axes = dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], TEXT)
    model = hf.AutoModel.from_pretrained(repository)
    return Case(model, axes, ["last_hidden_state", "pooler_output"], tokens(repository))


def gpt2(repository="openai-community/gpt2"):
    model = hf.AutoModelForCausalLM.from_pretrained(repository, use_cache=False)
    return Case(model, {"input_ids": TEXT, "attention_mask": TEXT}, ["logits"], tokens(repository))


def t5(repository="google-t5/t5-small"):
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(repository)
    inputs = tokens(repository, "translate English to German: ")
    for each, length in zip(inputs, (5, 8), strict=True):
        each["decoder_input_ids"] = model.generate(**each, max_length=length)
    model.config.use_cache = False
    axes = {"input_ids": TEXT, "attention_mask": TEXT, "decoder_input_ids": {0: "batch", 1: "target"}}
    return Case(model, axes, ["logits"], inputs)


def whisper(repository="openai/whisper-tiny"):
    model = hf.AutoModelForSpeechSeq2Seq.from_pretrained(repository, use_cache=False)
    inputs = speech(repository)
    for each, text, length in zip(inputs, tokens(repository), (9, 6), strict=True):
        each["decoder_input_ids"] = text["input_ids"][:, :length]
        each["decoder_attention_mask"] = text["attention_mask"][:, :length]
    axes = {"input_features": BATCH, "decoder_input_ids": TEXT, "decoder_attention_mask": TEXT}
    return Case(model, axes, ["logits"], inputs)


def wav2vec2(repository="facebook/wav2vec2-base-960h"):
    model = hf.AutoModelForCTC.from_pretrained(repository)
    axes = {"input_values": {0: "batch", 1: "samples"}}
    return Case(model, axes, ["logits"], speech(repository, padding=True))


def smollm2(repository="HuggingFaceTB/SmolLM2-135M-Instruct"):
    """One step of a Llama, which takes and gives its cache of keys and values."""
    model = hf.AutoModelForCausalLM.from_pretrained(repository, dtype=torch.float32)
    slots = [
        f"{layer}.{part}" for layer in range(model.config.num_hidden_layers) for part in ("key", "value")
    ]
    past = [f"past_key_values.{slot}" for slot in slots]

    def flatten(cache):
        return [part for layer in cache.layers for part in (layer.keys, layer.values)]

    def call(**named):
        cache = hf.DynamicCache(config=model.config)
        for layer, key, value in zip(cache.layers, past[::2], past[1::2], strict=True):
            layer.lazy_initialization(named[key], named[value])
            layer.keys, layer.values = named.pop(key), named.pop(value)
        return (model(**named, past_key_values=cache).logits, *flatten(cache))

    inputs = tokens(repository)
    for each, seen in zip(inputs, (9, 3), strict=True):
        ids = each["input_ids"]
        each |= zip(past, flatten(model(ids[:, :seen]).past_key_values), strict=True)
        each["input_ids"] = ids[:, seen:]
        each["position_ids"] = torch.arange(seen, ids.shape[1]).repeat(len(ids), 1)
    axes = {"input_ids": TEXT, "attention_mask": {0: "batch", 1: "total"}, "position_ids": TEXT}
    axes |= {name: {0: "batch", 2: "past"} for name in past}
    return Case(model, axes, ["logits", *(f"present.{slot}" for slot in slots)], inputs, call)


MODELS = {each.__name__: each for each in (resnet50, bert, gpt2, t5, whisper, vit, detr, wav2vec2, smollm2)}


def export(name):
    model, exporter = name.rsplit("_", 1)
    case = MODELS[model]()
    inputs = [{key: each[key].contiguous() for key in case.axes} for each in case.inputs]
    if exporter == "dyn":
        options = {"dynamic_shapes": (tuple(case.axes.values()),)}
    else:
        options = {"dynamic_axes": case.axes, "dynamo": False, "opset_version": 17}
    partial = f"{name}.partial"
    shutil.rmtree(samples.CACHE / partial, ignore_errors=True)
    samples.save(partial, [{key: value.numpy() for key, value in each.items()} for each in inputs])
    # The exporters take a size of 1 for a fixed one, so they see the batch of two.
    torch.onnx.export(
        Wrapper(case).eval(),
        tuple(inputs[1].values()),
        samples.CACHE / partial / "model.onnx",
        input_names=list(case.axes),
        output_names=case.outputs,
        verbose=False,
        **options,
    )
    (samples.CACHE / partial).rename(samples.CACHE / name)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    hf.logging.disable_progress_bar()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    for argument in sys.argv[1:]:
        export(argument)
