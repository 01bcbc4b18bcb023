"""Ways in and out, and weights."""

import copy
import gc
import io
import os
from pathlib import Path

import graft
import ml_dtypes
import numpy as np
import onnx
import pytest
from models import parsed
from onnx import numpy_helper


def test_every_source_gives_the_same_model():
    onnx.save(onnx.load("export.onnx"), "export.onnx")
    data = Path("export.onnx").read_bytes()
    paths = "export.onnx", Path("export.onnx")
    for source in (*paths, data, memoryview(data), io.BytesIO(data), onnx.load("export.onnx")):
        graph = graft.load(source)
        assert (graph.format, graph.to_bytes(), graph.to_proto()) == ("onnx", data, onnx.load("export.onnx"))
    assert graft.load(graph.to_bytes(text=True)).to_proto() == graph.to_proto()


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_is_refused_rather_than_shared(model, duplicate):
    with pytest.raises(TypeError, match="to_bytes"):
        duplicate(model)


def test_a_source_may_change_after_loading():
    data = Path("export.onnx").read_bytes()
    buffer = bytearray(data)
    graphs = graft.load(buffer), graft.load("export.onnx")
    buffer[:] = bytes(len(data))
    Path("export.onnx").write_bytes(b"")
    assert [graph.to_bytes() for graph in graphs] == [data, data]


@pytest.mark.parametrize("mmap", [False, True])
def test_saving_over_the_source_is_safe(mmap):
    graph = graft.load("export.onnx", mmap=mmap)
    weight = graph.tensor("w").numpy()
    graph.simplify()
    graph.save("export.onnx")
    assert graph.diff(graft.load("export.onnx")).same
    assert weight[0, 0] == 0.5


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("absent.onnx", FileNotFoundError),
        ("", OSError),
        (b"", graft.InvalidError),
        (b"\xff" * 9, ValueError),
        (3, TypeError),
        (onnx.GraphProto(), TypeError),
        ("a\0", ValueError),
    ],
)
def test_a_bad_source_raises(source, error):
    with pytest.raises(error):
        graft.load(source)


@pytest.mark.parametrize("name", ["modèle 1.onnx", os.fsdecode(b"\xff.onnx")])
def test_any_path_works(model, name):
    model.save(name)
    assert str(graft.load(name).plan()).startswith(name)


def with_weights(**arrays):
    outputs = [onnx.helper.make_empty_tensor_value_info(name) for name in arrays]
    tensors = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    return onnx.helper.make_model(onnx.helper.make_graph([], "g", [], outputs, tensors))


def test_a_weight_is_a_read_only_view_of_the_model():
    data = with_weights(w=np.arange(1000, dtype="f")).SerializeToString()
    weight = graft.load(data).tensor("w").numpy()
    assert np.shares_memory(weight, np.frombuffer(data, "uint8"))
    with pytest.raises(ValueError, match="read-only"):
        weight[0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        weight.flags.writeable = True


def test_an_array_outlives_its_graph(model):
    with pytest.raises(ZeroDivisionError), model.transaction():
        undone = model.add_constant("k", np.arange(9000)).numpy()
        _ = 1 / 0
    model.add_constant("k", np.zeros(9000))
    weight = model.tensor("w").numpy()
    model.close()
    del model
    gc.collect()
    assert (weight[3, 1], undone[-1]) == (-2, 8999)


@pytest.mark.parametrize(
    "dtype",
    [
        "float16",
        "float64",
        "int8",
        "uint64",
        "bool",
        "complex64",
        ml_dtypes.bfloat16,
        ml_dtypes.float8_e4m3fn,
        ml_dtypes.int4,
        ml_dtypes.float4_e2m1fn,
    ],
)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 3)])
def test_weights_agree_with_onnx(dtype, shape):
    array = (np.arange(np.prod(shape)) % 4 - 1).astype(int).reshape(shape).astype(dtype)
    graph = graft.load(with_weights(w=array))
    graph.add_output(graph.add_constant("v", array))
    written = next(each for each in graph.to_proto().graph.initializer if each.name == "v")
    for got in (graph.tensor("w").numpy(), graph.weights["v"].numpy(), numpy_helper.to_array(written)):
        assert (got.dtype, got.shape, got.tolist()) == (array.dtype, shape, array.tolist())


def test_strings_repeats_and_other_byte_orders():
    graph = parsed("k = Const() {dtype = int32, value = int32(2, 2)[7]}", "graphdef")
    assert graph.node("k").attrs["value"].tolist() == [[7, 7], [7, 7]]
    assert graph.add_constant("s", ["é", ""]).numpy().tolist() == ["é".encode(), b""]
    assert graph.add_constant("b", np.array([[1, 2], [3, 4]], ">i4").T).numpy().tolist() == [[1, 3], [2, 4]]


def test_numpy_takes_a_weight_as_an_array(model):
    weight = model.tensor("w")
    assert np.shares_memory(np.asarray(weight), weight.numpy())
    assert np.array(weight).flags.writeable
    assert np.asarray(weight, "float64").tolist() == weight.numpy().tolist()


def test_a_computed_tensor_has_no_array(model):
    assert model.tensor("w").is_weight and not model.tensor("h").is_weight
    with pytest.raises(graft.NotFoundError):
        model.tensor("h").numpy()


@pytest.mark.parametrize("mmap", [False, True])
def test_external_data_comes_along_from_any_directory(folder, mmap):
    array = np.arange(100_000, dtype="f")
    onnx.save(with_weights(w=array), "big.onnx", save_as_external_data=True, location="big.data")
    graph = graft.load("big.onnx", mmap=mmap)
    (folder / "other").mkdir()
    os.chdir("other")
    graph.save("copy.onnx")
    assert np.array_equal(numpy_helper.to_array(onnx.load("copy.onnx").graph.initializer[0]), array)
    with pytest.raises(graft.Error, match="file"):
        graph.to_proto()
    weight = graph.tensor("w").numpy()
    if not mmap:
        (folder / "big.data").write_bytes(b"")
    assert np.array_equal(weight, array)
