"""Public models, and those of the onnx package, keep their results."""

import json

import corpus
import models
import onnx
import onnxruntime
import oracle
import pytest

OP_LISTS = 4
PACKAGE = models.package_paths()
BATCHES = 40
BROKEN = {"dangling-input", "external-data-absent"}


@corpus.each("onnx", runnable=True)
def test_partition_keeps_results(graft, entry):
    model = models.load(entry)
    baseline = oracle.Baseline(model.path, model.feeds)
    for seed in range(OP_LISTS):
        result = models.partition(graft, model, *models.op_list(model.proto, seed))
        baseline.check(result)
        assert seed or oracle.calls(oracle.as_model(result)) or "no-nodes" in entry.features or trivial(model)


def trivial(model: models.Model) -> bool:
    return all(node.op_type in ("Constant", "Identity") for node in model.proto.graph.node)


@pytest.mark.parametrize("batch", range(BATCHES))
def test_package_models_keep_results(graft, batch):
    paths, compared = PACKAGE[batch::BATCHES], 0
    for path in paths:
        model = models.load_packaged(path)
        try:
            baseline = oracle.Baseline(model.path, model.feeds)
        except Exception:  # ONNX Runtime's errors have no common base.
            graft("check", path)
            continue
        compared += 1
        for options in {
            models.op_list(model.proto, seed) for seed in range(3 if len(model.proto.graph.node) > 1 else 1)
        }:
            print(models.package_name(path), options)
            baseline.check(models.partition(graft, model, *options))
    assert compared > len(paths) / 2


def followed(model: onnx.ModelProto) -> onnx.ModelProto:
    """With an Identity before each output, so that the file states no type for what the nodes give."""
    for node in list(model.graph.node):
        for index, name in enumerate(node.output):
            if name:
                node.output[index] = f"{name}.inner"
                model.graph.node.append(onnx.helper.make_node("Identity", [node.output[index]], [name]))
    return model


@pytest.mark.parametrize("batch", range(BATCHES))
def test_package_ops_work_where_their_types_must_be_inferred(graft, batch):
    compared = 0
    for path in PACKAGE[batch::BATCHES]:
        model = models.load_packaged(path)
        if len(model.proto.graph.node) > 1:
            continue
        longer = followed(model.proto)
        try:
            baseline = oracle.Baseline(longer, model.feeds)
        except Exception:
            continue
        compared += 1
        print(models.package_name(path))
        baseline.check(graft.rewrite("partition", longer, *models.EVERYTHING, suffix=".onnx"))
    assert compared > 10


@corpus.each("onnx")
def test_convert_keeps_every_byte(graft, entry):
    if "external-data-absent" in entry.features:
        assert "missing" in graft("convert", entry.path, "-o", "out.onnx", status=1).stderr
    elif "dangling-input" not in entry.features:
        graft("convert", entry.path, "-o", "out.onnx")
        assert (graft.folder / "out.onnx").read_bytes() == entry.path.read_bytes()


@corpus.each("onnx")
def test_info_and_check_agree_with_onnx(graft, entry):
    model = oracle.as_model(entry.path)
    info = json.loads(graft("info", entry.path, "--json").stdout)
    assert (info["format"], info["functions"]) == ("onnx", len(model.functions))
    is_broken = entry.features & BROKEN or "Mismatched attribute type" in (
        oracle.checker_complaint(entry.path) or ""
    )
    if is_broken or entry.runs:
        graft("check", entry.path, status=int(bool(is_broken)))
    elif graft("check", entry.path, status=None).returncode:
        with pytest.raises(Exception, match="ONNXRuntimeError"):
            onnxruntime.InferenceSession(entry.path)


@corpus.each("onnx")
def test_result_passes_the_checker_if_the_original_does(graft, entry):
    if entry.features & BROKEN:
        graft("partition", entry.path, "-o", "out.onnx", *models.EVERYTHING, status=1)
        assert not list(graft.folder.iterdir())
        return
    model = models.Model(entry.path, {})
    for seed in range(2):
        result = models.partition(graft, model, *models.op_list(model.proto, seed))
        assert oracle.checker_complaint(entry.path) or oracle.checker_complaint(result) is None
