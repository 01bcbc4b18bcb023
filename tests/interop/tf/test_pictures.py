"""What `graft draw` shows of GraphDefs."""

import re

import pytest
from notation import parse


def arrows(graft, model) -> set[tuple[str, str]]:
    """By the last lines of their boxes' labels."""
    graft("draw", graft.write("in.pb", model), "-o", "out.dot")
    text = (graft.folder / "out.dot").read_text()
    boxes = re.findall(r'^  (n\w+) \[.*?label="(.*?)"', text, re.MULTILINE)
    names = {box: label.split("\\n")[-1] for box, label in boxes}
    return {(names[source], names[reader]) for source, reader in re.findall(r"(n\w+) -> (n\w+)", text)}


def test_an_incomplete_graph_is_drawn(graft):
    graph = parse("x = Placeholder(); product = Mul(x, weights); y = Relu(product)")
    del graph.node[1].attr["T"]
    assert arrows(graft, graph) >= {("x", "product"), ("product", "y")}
    assert "weights" in graft("draw", "in.pb", "-o", "cut.dot", "--ops", "Mul", status=1).stderr
    assert not (graft.folder / "cut.dot").exists()


def test_an_argument_that_is_returned_has_an_arrow(graft):
    graph = parse("x = Placeholder()")
    function = graph.library.function.add(ret={"result": "value"})
    function.signature.name = "f"
    function.signature.input_arg.add(name="value", type=1)
    function.signature.output_arg.add(name="result", type=1)
    assert arrows(graft, graph) == {("value", "value")}


@pytest.mark.parametrize(
    ("command", "output", "file", "start"),
    [("draw", "out.dot", "out.dot", "digraph"), ("split", ".", "plan.json", "{")],
)
def test_a_file_that_is_replaced_keeps_its_permissions(graft, command, output, file, start):
    old = graft.write(file, b"old")
    old.chmod(0o640)
    graft(command, graft.write("in.pb", parse("x = Placeholder(); y = Neg(x)")), "-o", output, "--ops", "Neg")
    assert old.read_text().startswith(start)
    assert old.stat().st_mode & 0o777 == 0o640
