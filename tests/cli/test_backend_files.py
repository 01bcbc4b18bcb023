"""What a back-end file can say, the descriptions that ship, and the names that pins and groups go by."""

import json

import onnx
import pytest
from onnx_text import parse, save

SHIPPED = ("coreml", "nnapi", "qnn", "rknpu", "tensorrt")
CONVOLUTIONS = """g (float[1, 1, 9, 9] x, float[1, 1, 3, 3] w, float[1, 1, 5, 5] wide)
=> (float[1, 1, ?, ?] plain, float[1, 1, ?, ?] two, float[1, 1, ?, ?] three, float[1, 1, ?, ?] same) {
    plain = Conv(x, w)
    two = Conv<strides = [2, 1], pads = [1, 1, 1, 1]>(x, w)
    three = Conv<strides = [1, 3]>(x, wide)
    same = Conv<auto_pad = "SAME_UPPER">(x, w)
}"""
DYNAMIC = """g (float[batch, length] x, float[?] z) => (float[batch, length] y, float[?] v)
{ y = Relu(x) v = Neg(z) }"""


def describe(graft, name="npu", **keys):
    return graft.write(f"{name}.json", json.dumps(keys).encode()).name


def plan(graft, model, *options):
    done = graft("partition", model, "--json", *options)
    assert done.stderr == ""
    return json.loads(done.stdout)


def taken(graft, model, *options):
    return {node for segment in plan(graft, model, *options)["segments"] for node in segment["nodes"]}


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"attrs": {"strides": {"max": 2}}}, "plain two same"),
        ({"attrs": {"strides": {"min": 2}}}, ""),
        ({"attrs": {"strides": [{"max": 1}, [1, 3]]}}, "plain three same"),
        ({"attrs": {"strides": [[2, 1]]}}, "two"),
        ({"attrs": {"kernel_shape": {"max": 3}}}, "plain two same"),
        ({"attrs": {"pads": {"max": 0}}}, "plain three"),
        ({"attrs": {"auto_pad": {"max": 9}}}, ""),
        ({"sizes": {"input": 1, "axis": -1, "min": 4}}, "three"),
        ({"sizes": {"output": 0, "max": 7}}, "plain three"),
        ({"sizes": [{"max": 9}, {"output": 0, "axis": 2, "min": 6}]}, "plain same"),
        ({"sizes": {"max": 8}}, ""),
        ({"sizes": {"input": 2, "max": 0}}, "plain two three same"),
        ({"sizes": {"input": 0, "axis": 4, "max": 9}}, ""),
    ],
)
def test_ranges(graft, limits, expected):
    model = graft.write("in.onnx", parse(CONVOLUTIONS))
    file = describe(graft, ops=[{"op": "Conv", **limits}])
    assert taken(graft, model, "--backend", file) == set(expected.split())


def test_a_float_at_the_end_of_its_range_is_within_it(graft):
    model = save(graft, "a = LeakyRelu<alpha = 0.2>(x) y = LeakyRelu<alpha = 0.21>(a)")
    file = describe(graft, ops=[{"op": "LeakyRelu", "attrs": {"alpha": {"max": 0.2}}}])
    assert taken(graft, model, "--backend", file) == {"a"}


def test_a_symbolic_size_must_be_bounded_to_be_in_range(graft):
    model = graft.write("in.onnx", parse(DYNAMIC))
    file = describe(graft, ops=[{"op": "Relu", "sizes": {"input": 0, "axis": 1, "max": 512}}])
    assert "--dim length=N" in graft("partition", model, "--backend", file).stdout
    assert taken(graft, model, "--backend", file, "--dim", "length=1..513") == set()
    assert taken(graft, model, "--backend", file, "--dim", "length=1..512") == {"y"}


def test_static_shapes_ask_for_the_open_sizes(graft):
    model, file = graft.write("in.onnx", parse(DYNAMIC)), describe(graft, static_shapes=True)
    message = graft("split", model, "-o", "stages", "--backend", file, status=1).stderr
    assert 'back end "npu" needs static shapes' in message
    assert message.endswith("--dim batch=N,length=N --shape z=SHAPE\n")
    assert not (graft.folder / "stages").exists()
    fixed = ("--backend", file, "--dim", "batch=1,length=8")
    assert graft("partition", model, *fixed, status=1).stderr.endswith("with --shape z=SHAPE\n")
    assert taken(graft, model, *fixed, "--shape", "z=3") == {"y", "v"}
    assert taken(graft, model, *fixed, "--pin", "v") == {"y"}


def test_shapes_that_depend_on_data_stay_on_the_host(graft):
    text = "g (float[4] x) => (int64[1, ?] y) { a = Relu(x) b = NonZero(a) y = Neg(b) }"
    model = graft.write("in.onnx", parse(text))
    assert taken(graft, model, "--backend", describe(graft, static_shapes=True)) == {"a"}


def test_each_back_end_has_its_own_limit_on_weights(graft):
    weights = ", ".join(f"float[4] w{i} = {{{i}, 1, 2, 3}}" for i in range(4))
    model = save(graft, "a = Add(x, w0) b = Add(a, w1) c = Mul(b, w2) y = Mul(c, w3)", before=f"<{weights}>")
    files = describe(graft, ops=["Add"], max_weights=16), describe(graft, "dsp", max_weights="1K")

    def segments(*options):
        return [each["nodes"] for each in plan(graft, model, "--backend", *files, *options)["segments"]]

    assert segments() == [["a"], ["b"], ["c", "y"]]
    assert segments("--max-weights", 31) == [["a"], ["b"], ["c"], ["y"]]


def test_ops_may_be_spelt_with_their_domain(graft):
    model = save(graft, "a = Relu(x) b = com.microsoft.Gelu(a) y = Neg(b)", com_microsoft=1)
    ops = ["ai.onnx:Relu", "com.microsoft:Gelu", "ai.onnx::Conv"]
    assert taken(graft, model, "--backend", describe(graft, ops=ops)) == {"a", "b"}
    assert taken(graft, model, "--except", ",".join(ops)) == {"y"}
    assert 'did you mean "Relu"' in graft("partition", model, "--ops", "ai.onnx:Rleu").stderr


def test_with_no_op_list_everything_is_taken(graft):
    model = save(graft, "a = Neg(x) b = Cast<to = 7>(a) y = Cast<to = 1>(b)")
    assert taken(graft, model) == taken(graft, model, "--backend", describe(graft)) == {"a", "b", "y"}
    assert taken(graft, model, "--backend", describe(graft, types=["float32"])) == {"a"}
    assert taken(graft, model, "--backend", describe(graft, ops=[])) == set()


def test_passes_take_the_same_files(graft, split_by_erf):
    files = describe(graft, ops=["Neg", "Abs"]), describe(graft, "dsp", ops=["Sin"])
    graft("partition", split_by_erf, "-o", "command.onnx", "--backend", *files)
    graft("run", split_by_erf, "-o", "pass.onnx", "--passes", "partition(backend=[npu.json, dsp.json])")
    assert (graft.folder / "pass.onnx").read_bytes() == (graft.folder / "command.onnx").read_bytes()
    done = graft("run", split_by_erf, "-o", "tapped.onnx", "--passes", "calibrate(backend=qnn)")
    assert "taps: 3" in done.stdout
    for options, message in (("backend=none.json", "none.json"), ("backend=qnn, ops=Neg", "with backend=")):
        done = graft("run", split_by_erf, "-o", "bad.onnx", "--passes", f"partition({options})", status=1)
        assert message in done.stderr


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"static_shapes": "yes"}, "static_shapes: expected true or false"),
        ({"static_shape": True}, 'did you mean "static_shapes"'),
        ({"max_weights": 0}, "max_weights: expected a whole number"),
        ({"max_weights": "4 tons"}, "max_weights: expected a number of bytes above 0, such as"),
        ({"format": "tensorflow"}, 'it is for "tensorflow" models, but this one is "onnx"'),
        ({"sizes": {"axis": 1, "max": 2}}, 'sizes: expected either "input" or "output"'),
        ({"sizes": [{"min": 3, "max": 2}]}, "sizes[0]: min is above max"),
        ({"sizes": {"input": 0}}, 'sizes: expected "min", "max" or both'),
        ({"ops": [{"op": "Conv", "attrs": {"group": {"maxi": 2}}}]}, 'attrs.group: unknown key "maxi"'),
        ({"ops": [{"op": "Conv", "attrs": {"group": {"max": "2"}}}]}, "attrs.group: expected a number"),
        ({"rules": 3}, "rules: expected rules or the name of their file"),
        ({"rules": "none.rules"}, "none.rules"),
        ({"rules": ["rule a {", "out = Neg(x) =>", "}"]}, "rules: 3:1"),
    ],
)
def test_faults_are_named(graft, split_by_erf, keys, message):
    done = graft("partition", split_by_erf, "--backend", describe(graft, **keys), status=1)
    assert done.stderr.startswith("graft: npu.json: ")
    assert message in done.stderr


def test_rule_files_lie_beside_the_description(graft, split_by_erf, out):
    (out / "own.rules").write_text("\n\nrule broken { out = Neg(x) }")
    describe(graft, "out/npu", rules="own.rules")
    done = graft("partition", split_by_erf, "--backend", "out/npu.json", status=1)
    assert "out/own.rules:3:" in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [(b"", "is empty"), (b"# mine\0\nrule own { out = Erf(x) => out = Tanh(x) }", "has a NUL at byte 6")],
)
def test_a_damaged_rule_file_does_not_pass_for_one_without_rules(graft, split_by_erf, text, message):
    graft.write("own.rules", text)
    done = graft("partition", split_by_erf, "--backend", describe(graft, rules="own.rules"), status=1)
    assert f"own.rules {message}" in done.stderr


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_description_is_the_file_that_is_printed(graft, name):
    text = graft("backends", name).stdout
    description = json.loads(text)
    assert description["name"] == name
    assert "has not been tried on the device" in description["description"]
    assert description["source"] in graft("backends").stdout
    model = save(graft, "a = Relu(x) b = Det(a) y = Add(b, x)")
    (graft.folder / name).mkdir()
    by_name = plan(graft, model, "--backend", name)
    assert by_name == plan(graft, model, "--backend", graft.write("copy.json", text.encode()))
    assert by_name["segments"][0]["nodes"] == ["a"]


def test_a_file_hides_a_shipped_description(graft, split_by_erf):
    graft.write("qnn", b'{"ops": ["Erf"]}')
    assert taken(graft, split_by_erf, "--backend", "qnn") == {"u"}
    assert ", ".join(SHIPPED) in graft("partition", split_by_erf, "--backend", "qnm", status=1).stderr


@pytest.fixture
def exported(graft):
    """As PyTorch writes it: nodes whose names say nothing, with their modules in the metadata."""
    model = onnx.load(save(graft, "a = Neg(x) b = Abs(a) c = Relu(b) d = Sin(c) y = Cos(d)"))
    paths = ("net.layers.0 net.layers.0.mlp", "net.layers.0", "net.layers.1", "net.layers.10", "")
    for node, path in zip(model.graph.node, paths, strict=True):
        scopes = ["", "net", *path.split(), node.op_type.lower()]
        node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=repr(scopes))
    return graft.write("in.onnx", model)


@pytest.mark.parametrize(
    ("pins", "expected"),
    [
        ("*.layers.0.*", "c d y"),
        ("net.layers.1", "a b d y"),
        ("*.mlp", "b c d y"),
        ("net.layers.0.mlp=default,net.layers.0,*=default", "a c d y"),
        ("net,c=default", "c"),
    ],
)
def test_pins_match_module_paths(graft, exported, pins, expected):
    assert taken(graft, exported, "--pin", pins) == set(expected.split())


def test_groups_match_module_paths(graft, exported):
    assert taken(graft, exported, "--except", "Abs", "--group", "net.layers.0") == {"c", "d", "y"}
    done = graft("partition", exported, "--group", "net.layer.0", status=1)
    assert 'did you mean "net.layers.0"' in done.stderr


def test_what_rules_make_stays_in_its_module(graft, exported):
    graft.write("r.rules", b"rule r { out = Relu(x) => n = Abs(x); out = Max(x, n) }")
    graft("run", exported, "-o", "out.onnx", "--verify", "--passes", "rewrite(rules=r.rules)")
    made = onnx.load(graft.folder / "out.onnx")
    onnx.checker.check_model(made)
    assert {node.metadata_props[0].value for node in made.graph.node[2:4]} == {
        "['', 'net', 'net.layers.1', 'relu']"
    }
    assert taken(graft, "out.onnx", "--pin", "net.layers.1") == {"a", "b", "d", "y"}


def test_a_back_ends_own_rules_are_applied(graft, out):
    model = save(graft, "a = Abs(x) b = Softsign(a) y = Relu(b)")
    (out / "own.rules").write_bytes(b"\xef\xbb\xbfrule own {\r\n out = Softsign(x) => out = Tanh(x) }\r\n")
    describe(graft, "out/npu", ops=["Abs", "Tanh", "Relu"], rules="own.rules")
    assert len(plan(graft, model, "--backend", "out/npu.json")["segments"]) == 2
    assert len(plan(graft, model, "--backend", "out/npu.json", "--simplify")["segments"]) == 1


def test_nodes_that_the_exporter_fused_stay_in_their_module(graft):
    body = '[node_Mul_1] a = Mul(x, "net.0.conv.weight") b = Abs(a) [node_Neg_2] y = Neg(b)'
    model = onnx.load(save(graft, body, before='<float "net.0.conv.weight" = {2}>'))
    model.graph.node[1].metadata_props.add(key="pkg.torch.onnx.name_scopes", value="['', 'net.1', 'abs']")
    path = graft.write("in.onnx", model)
    assert taken(graft, path, "--pin", "net.0") == {"b", "node_Neg_2"}
    assert taken(graft, path, "--pin", "*.1.*") == {"node_Mul_1"}
