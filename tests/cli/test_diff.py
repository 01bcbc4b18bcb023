"""graft diff sees every difference that matters, and no other."""

import json

import numpy as np
import onnx
import onnx_text
import pytest
from onnx_text import save


def differences(graft, first, second):
    found = json.loads(graft("diff", first, second, "--json", status=1).stdout)["differences"]
    return [(each["kind"], each["message"]) for each in found]


def test_diff_compares_the_files_that_nodes_name(graft):
    body = 'y = com.microsoft.EPContext<embed_mode = 0, ep_cache_context = "blob.bin">(x)'
    for folder, blob in (("a", b"one"), ("b", b"one"), ("c", b"two")):
        (graft.folder / folder).mkdir()
        save(graft, body, f"{folder}/m.onnx", com_microsoft=1)
        graft.write(f"{folder}/blob.bin", blob)
    graft("diff", "a/m.onnx", "b/m.onnx")
    assert differences(graft, "a/m.onnx", "c/m.onnx") == [("file", 'file "blob.bin" holds different data')]


def test_diff_reads_the_weights_of_an_incomplete_model(graft):
    for value in (1, 2):
        model = onnx_text.parse("g (float[512] x) => (float[512] y) { y = Sum(x, w, nowhere) }")
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(512, value, np.float32), "w"))
        (graft.folder / str(value)).mkdir()
        onnx.save(model, graft.folder / f"{value}/m.onnx", save_as_external_data=True, location="w.bin")
    ((_, message),) = differences(graft, "1/m.onnx", "2/m.onnx")
    assert message.startswith('node "w"')


def train(model, rate):
    step = onnx_text.parse(f"step () => (float r) <float rate = {{{rate}}}> {{ r = Identity(rate) }}")
    model.training_info.add().algorithm.CopyFrom(step.graph)


def annotate(model, scale):
    note = model.graph.quantization_annotation.add(tensor_name="y")
    note.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value=f"scale_{scale}")


def hold(model, element):
    model.graph.input[1].type.sequence_type.elem_type.tensor_type.elem_type = element


def name_size(model, number):
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "NM"[number - 1]


@pytest.mark.parametrize(
    ("change", "place"),
    [
        (train, "training_info[0].algorithm.initializer[0].float_data"),
        (annotate, "quantization_annotation[0]"),
        (hold, 'input "s": sequence_type.elem_type'),
        (name_size, 'input "x": tensor_type.shape.dim[1].dim_param'),
    ],
)
def test_diff_sees_what_lies_around_the_nodes(graft, change, place):
    for number in (1, 2):
        model = onnx_text.parse("g (float[N, N] x, seq(float) s) => (float[N, N] y) { y = Abs(x) }")
        model.producer_name = model.doc_string = str(number)
        change(model, number)
        graft.write(f"{number}.onnx", model)
    ((kind, message),) = differences(graft, "1.onnx", "2.onnx")
    assert kind == "model"
    assert place in message
    graft("convert", "1.onnx", "-o", "1.pbtxt")
    graft("diff", "1.onnx", "1.pbtxt")


def test_diff_compares_weights_wherever_they_are_stored(graft):
    def save(folder, last, **storage):
        model = onnx_text.parse("g (float[512] x) => (float[512] y) { a = Add(x, v) y = Mul(a, w) }")
        for name, values in (("v", [1] * 512), ("w", [2] * 511 + [last])):
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), name))
        (graft.folder / folder).mkdir()
        onnx.save(model, graft.folder / folder / "m.onnx", save_as_external_data=bool(storage), **storage)
        return f"{folder}/m.onnx"

    first = save("first", 2, location="w.bin")
    graft("diff", first, save("inside", 2))
    graft("diff", first, save("elsewhere", 2, location="other.bin"))
    changed = save("changed", 3, location="w.bin")
    (line,) = graft("diff", first, changed, status=1).stdout.splitlines()
    assert line.startswith('node "w"')
    (graft.folder / "changed" / "w.bin").unlink()
    assert "location only" in graft("diff", first, changed, status=1).stdout


def test_diff_compares_op_sets_and_the_defaults_of_functions(graft):
    text = """g (float[4] x) => (float[4] y) { a = Neg(x) b = Softmax(a) y = local.Leak(b) }
        <domain: "local", opset_import: ["": 21]>
        Leak <slope: float = 0.5> (i) => (o) { o = LeakyRelu<alpha: float = @slope>(i) }"""
    first = graft.write("a.onnx", onnx_text.parse(text, local=1))
    older = onnx_text.parse(text, local=1)
    next(opset for opset in older.opset_import if not opset.domain).version = 11
    for changed, message in (
        (older, "and 11 in the second"),
        (onnx_text.parse(text.replace("0.5", "0.25"), local=1), 'the default of "slope" is 0.5'),
    ):
        (line,) = graft("diff", first, graft.write("b.onnx", changed), status=1).stdout.splitlines()
        assert message in line
