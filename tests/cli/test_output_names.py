"""What the name of an output promises, and where it may lead."""

import subprocess

import onnx_text
import pytest
from chains import link_into_blobs
from folders import contents
from graphdefs import field, parse

GRAPH = parse("x = Placeholder(); y = Neg(x); z = Erf(y)")
MODELS = {
    "graphdef": GRAPH,
    "metagraph": field(2, GRAPH),
    "onnx": onnx_text.parse("g (float[2] x) => (float[2] z) { y = Neg(x) z = Erf(y) }"),
}
WRITERS = [
    ["partition", "--ops", "Neg"],
    ["run", "--passes", "sort"],
    ["extract", "--outputs", "y"],
    ["convert"],
]


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("graphdef", "x.onnx x.ONNX x.onnx.pbtxt x.meta saved_model.pb saved_model.pbtxt x.h5 x.json"),
        ("metagraph", "x.onnx saved_model.pb"),
        ("onnx", "x.pb x.meta x.tflite x.onnxtxt x.json x.safetensors saved_model.pbtxt"),
    ],
)
def test_a_name_does_not_convert_a_model(graft, kind, names):
    graft.write("in", MODELS[kind])
    for name in names.split():
        assert "does not convert" in graft("convert", "in", "-o", name, status=1).stderr
    assert contents(graft.folder).keys() == {"in"}


@pytest.mark.parametrize(
    ("kind", "source", "target"),
    [
        ("onnx", "habit.pb", "x.pb"),
        ("onnx", "in", "x.onnx.pbtxt"),
        ("metagraph", "in", "x.meta"),
        ("metagraph", "in", "x.pb"),
        ("graphdef", "in", "my_saved_model.pb"),
        ("graphdef", "saved_model.pb", "out/saved_model.pb"),
    ],
)
def test_a_name_that_fits_or_that_the_source_has_is_taken(graft, out, kind, source, target):
    graft("convert", graft.write(source, MODELS[kind]), "-o", target, "--from", kind)
    graft("diff", source, target, "--from", kind)


def test_a_part_of_a_meta_graph_is_no_meta_graph(graft):
    words = ["extract", graft.write("in.meta", MODELS["metagraph"]), "--outputs", "y", "-o"]
    assert "format is GraphDef" in graft(*words, "part.meta", status=1).stderr
    graft(*words, "part.pb")


@pytest.mark.parametrize("name", ["x.pbtxt", "x.txtpb", "x.textproto", "x.prototxt"])
def test_each_usual_name_of_text_gets_text(graft, name):
    graft("convert", graft.write("in.pb", GRAPH), "-o", name)
    assert 'op: "Neg"' in (graft.folder / name).read_text()


@pytest.mark.posix
@pytest.mark.parametrize("words", WRITERS, ids=lambda words: words[0])
@pytest.mark.parametrize("kind", MODELS)
def test_a_file_that_snapshots_share_is_not_replaced(graft, out, kind, words):
    link = graft.write("out/model", MODELS[kind])
    link_into_blobs(link, graft.folder / "blobs")
    (out / "near").symlink_to("model")
    before = contents(graft.folder)
    for target in (link, "out/near"):
        assert "other models may share" in graft(*words, link, "-o", target, status=1).stderr
    assert contents(graft.folder) == before and link.is_symlink()
    graft(*words, link, "-o", "out/new")
    graft(*words, link, "-o", link.resolve())
    assert link.read_bytes() == (out / "new").read_bytes()


@pytest.mark.posix
def test_a_link_may_lead_to_a_new_or_empty_file_anywhere(graft, out):
    graft.write("in.pb", GRAPH)
    (graft.folder / "link.pb").symlink_to("out/new.pb")
    graft("convert", "in.pb", "-o", "link.pb")
    with (out / "redirected.pb").open("wb") as file:
        command = [graft.binary, "convert", "in.pb", "-o", f"/dev/fd/{file.fileno()}"]
        subprocess.run(command, cwd=graft.folder, pass_fds=[file.fileno()], check=True)
    assert contents(out) == {"new.pb": GRAPH, "redirected.pb": GRAPH}
