"""Ops and types that differ between releases are right in each."""

import models
import onnx
import oracle
import pytest
from onnx import TensorProto, helper


def attention(cache: str = "float", attrs: str = "", more_inputs: str = "") -> onnx.ModelProto:
    return models.parse(
        f"""g (float[1,1,32] q, float[1,1,16] k, float[1,1,16] v, {cache}[1,1,3,16] pk, {cache}[1,1,3,16] pv)
            => (float[1,1,32] y, {cache}[1,1,4,16] k2, {cache}[1,1,4,16] v2)
        <int32[1] lengths = {{3}}, int32 total = {{4}}, float[1] scale = {{0.1}}> {{
            o, nk, nv = com.microsoft.GroupQueryAttention <num_heads = 2, kv_num_heads = 1 {attrs}>
                (q, k, v, pk, pv, lengths, total {more_inputs})
            y = Erf(o) k2 = Identity(nk) v2 = Identity(nv) }}""",
        com_microsoft=1,
    )


def partition(graft, model: onnx.ModelProto) -> onnx.ModelProto:
    return oracle.as_model(graft.partition(model, "--except", "Erf,Identity", suffix=".onnx").model)


def stated_types(model: onnx.ModelProto) -> dict[str, int]:
    return {value.name: value.type.tensor_type.elem_type for value in model.graph.value_info}


def test_a_float_cache_gets_only_defaults_that_this_release_knows(graft):
    model = attention()
    result = partition(graft, model)
    assert stated_types(result) == dict.fromkeys(("o", "nk", "nv"), TensorProto.FLOAT)
    oracle.Baseline(model, models.random_feeds(model)).check(result)


def test_an_int8_cache_keeps_its_type(graft):
    attrs = ', k_quant_type = "PER_TENSOR", v_quant_type = "PER_TENSOR", kv_cache_bit_width = 8'
    model = attention("int8", attrs, ', "", "", "", "", "", scale, scale')
    result = partition(graft, model)
    assert stated_types(result) == {"o": TensorProto.FLOAT, "nk": TensorProto.INT8, "nv": TensorProto.INT8}
    (moved,) = result.functions[0].node
    assert "sliding_window_cache" not in {attr.name for attr in moved.attribute}
    if oracle.RELEASE >= (1, 30):  # The pinned release has no such cache.
        oracle.Baseline(model, models.random_feeds(model)).check(result)


@pytest.mark.parametrize(
    "future", [{"cache": "int16"}, {"attrs": ", cache_type = 3"}, {"more_inputs": ", scale" * 30}], ids=str
)
def test_a_node_that_fits_no_signature_gets_no_types(graft, future):
    assert not stated_types(partition(graft, attention(**future)))


@pytest.mark.parametrize(("attrs", "status"), [("", 0), ("<result_type = 10>", 1)])
def test_an_op_of_a_future_opset_is_typed_only_if_it_uses_nothing_new(graft, attrs, status):
    model = models.parse(f"g (float[2] x) => (float[2] y) {{ a = Relu {attrs} (x) y = Neg(a) }}")
    model.opset_import[0].version = 99
    done = graft(
        "extract",
        graft.write("in.onnx", model),
        "-o",
        "out.onnx",
        "--inputs",
        "a",
        "--outputs",
        "y",
        status=status,
    )
    assert not status or "--types" in done.stderr


@pytest.mark.parametrize(("code", "name"), [(27, "float6_e2m3"), (28, "float6_e3m2")])
def test_six_bit_floats_are_known_and_read_alike_from_both_fields(graft, code, name):
    model = models.parse("g () => (float[5] y) { y = Sum(a, b, c) }", 14)
    elements = [1, 63, 20, 33, 7]
    stream = sum(element << 6 * place for place, element in enumerate(elements)).to_bytes(4, "little")
    for label, data in {
        "a": {"int32_data": elements},
        "b": {"raw_data": stream},
        "c": {"int32_data": [1] * 5},
    }.items():
        value = TensorProto(data_type=code, dims=[5], **data)
        model.graph.node.insert(0, helper.make_node("Constant", [], [label], value=value))
    done = graft("run", graft.write("in.onnx", model), "-o", "out.onnx", "--passes", "cse", "--dump")
    assert name in done.stderr
    a, b, c = onnx.load(graft.folder / "out.onnx").graph.node[-1].input
    assert a == b != c
