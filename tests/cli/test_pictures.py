"""What `graft draw` shows."""

import re
from xml.etree import ElementTree

import onnx
import pytest
from graphdefs import FLOAT, field, parse
from needs import need_program
from onnx_text import save


def arrows(graft, model) -> set[tuple[str, str]]:
    """By the last lines of their boxes' labels."""
    graft("draw", graft.write("in.pb", model), "-o", "out.dot")
    text = (graft.folder / "out.dot").read_text()
    boxes = re.findall(r'^  (n\w+) \[.*?label="(.*?)"', text, re.MULTILINE)
    names = {box: label.split("\\n")[-1] for box, label in boxes}
    return {(names[source], names[reader]) for source, reader in re.findall(r"(n\w+) -> (n\w+)", text)}


def test_an_incomplete_graph_is_drawn(graft):
    graph = parse("x = Placeholder(); product = Mul(x, weights); y = Relu(product)", untyped="product")
    assert arrows(graft, graph) >= {("x", "product"), ("product", "y")}
    assert "weights" in graft("draw", "in.pb", "-o", "cut.dot", "--ops", "Mul", status=1).stderr
    assert not (graft.folder / "cut.dot").exists()


def test_an_argument_that_is_returned_has_an_arrow(graft):
    argument, result = (field(1, name) + field(3, FLOAT) for name in ("value", "result"))
    signature = field(1, "f") + field(2, argument) + field(3, result)
    function = field(1, signature) + field(4, field(1, "result") + field(2, "value"))
    graph = parse("x = Placeholder()") + field(2, field(1, function))
    assert arrows(graft, graph) == {("value", "value")}


@pytest.mark.posix
def test_names_stay_text_in_pictures(graft):
    need_program("dot")
    model = onnx.load(save(graft, "a = Neg(x) u = Erf(a) y = Abs(u)"))
    name = model.graph.node[0].name = '"]; <b>&lt; \\N $(x)'
    graft("draw", graft.write("in.onnx", model), "-o", "out.svg", "--except", "Erf")
    texts = [element.text for element in ElementTree.parse(graft.folder / "out.svg").iterfind(".//{*}text")]
    assert name in texts
    assert "graft_segment_1 (default)" in texts


def test_large_models_get_one_box_for_each_segment(graft):
    steps = " ".join(f"v{i + 1} = {'Erf' if i == 200 else 'Neg'}(v{i})" for i in range(400))
    graft(
        "draw",
        save(graft, f"v0 = Abs(x) {steps} y = Abs(v400)"),
        "-o",
        "out.dot",
        "--except",
        "Erf",
    )
    text = (graft.folder / "out.dot").read_text()
    assert (text.count("graft_segment_"), text.count('"Neg'), text.count("Erf")) == (2, 0, 1)
    assert len(re.findall(r"\\n\d+ Neg", text)) == 2
