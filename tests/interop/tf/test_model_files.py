"""Folders, tags and other files that TensorFlow itself wrote, through the command."""

import json
import resource
import shutil
import signal
import subprocess

import keras
import pytest
import tensorflow as tf
import wrapped
from folders import contents
from wrapped import SavedModel, read, v1

ALL = ("--except", "Erf")


def save_model(folder, weight: float = 2.0, tag_sets=(["serve"],)) -> None:
    builder = v1.saved_model.Builder(str(folder))
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [], "x")
        y = tf.sin(x * v1.Variable(weight), "y")
        session.run(v1.global_variables_initializer())
        signatures = {"serving_default": v1.saved_model.predict_signature_def({"in": x}, {"out": y})}
        builder.add_meta_graph_and_variables(session, tag_sets[0], signatures)
        for tags in tag_sets[1:]:
            builder.add_meta_graph(tags, signatures)
    builder.save()


@pytest.fixture
def model(graft):
    folder = graft.folder / "model"
    save_model(folder)
    (folder / "assets.extra/nested").mkdir(parents=True)
    (folder / "assets.extra/nested/warmup").write_bytes(b"requests")
    (folder / "fingerprint.pb").write_bytes(b"\x08\x01")
    return folder


def tree(graft):
    return contents(graft.folder), set(graft.folder.rglob("*"))


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("out", "out/saved_model.pb"),
        ("out/", "out/saved_model.pb"),
        ("out.pbtxt", "out.pbtxt/saved_model.pbtxt"),
        ("out/saved_model.pb", "out/saved_model.pb"),
        ("out/saved_model.pbtxt", "out/saved_model.pbtxt"),
        ("model/assets.extra/out", "model/assets.extra/out/saved_model.pb"),
    ],
)
def test_the_name_gives_the_folder_and_the_encoding(graft, model, target, message):
    side_files = contents(model).keys() - {"saved_model.pb", "fingerprint.pb"}
    graft("partition", "model", "-o", target, *ALL)
    path = graft.folder / message
    assert contents(path.parent).keys() == {*side_files, path.name}
    steps = [wrapped.Step(["y:0"], {"x:0": 0.4})]
    wrapped.assert_same(*(wrapped.run_saved_model(each, ["serve"], steps) for each in (model, path.parent)))


def test_saving_over_another_model_replaces_only_its_files(graft, model):
    out = graft.folder / "out"
    save_model(out, 7.0)
    (out / "saved_model.pbtxt").write_text("stale")
    (out / "variables/variables.data-00001-of-00002").write_text("stale")
    mine = {"notes.txt": b"mine", "variables/notes.txt": b"mine too"}
    for name, text in mine.items():
        (out / name).write_bytes(text)
    graft("convert", "model", "-o", "out")
    assert contents(out) == contents(model) | mine


def test_saving_in_place_keeps_the_rest_and_leaves_no_stale_message(graft, model):
    (model / "notes.txt").write_text("mine")
    before = contents(model)
    graft("convert", "model", "-o", "model/saved_model.pbtxt")
    assert contents(model).items() > before.items()
    graft("partition", "model", "-o", "model/saved_model.pbtxt", *ALL)
    assert contents(model).keys() == before.keys() - {"saved_model.pb", "fingerprint.pb"} | {
        "saved_model.pbtxt"
    }
    assert read(model, SavedModel).meta_graphs[0].graph_def.library.function


def test_a_message_that_travelled_alone_does_not_cost_the_folder_its_variables(graft, model):
    before = contents(model)
    graft.write("copy.pb", before["saved_model.pb"])
    graft("convert", "copy.pb", "-o", "model")
    del before["fingerprint.pb"]
    assert contents(model) == before


def test_a_message_under_another_name_takes_only_its_own_files(graft, model):
    (graft.folder / "assets").mkdir()
    graft.write("assets/private", b"no part of any model")
    message = (model / "saved_model.pb").read_bytes()
    graft("convert", graft.write("copy.pb", message), "-o", "alone")
    assert contents(graft.folder / "alone") == {"saved_model.pb": message}
    whole = contents(model)
    (graft.folder / "link.pb").symlink_to("model/saved_model.pb")
    for source in ("link.pb", graft.write("model/renamed.pb", message)):
        graft("convert", source, "-o", "out")
        assert contents(graft.folder / "out") == whole
        shutil.rmtree(graft.folder / "out")


def test_a_link_to_another_models_variables_is_not_written_through(graft, model):
    save_model(graft.folder / "other", 7.0)
    before, out = contents(graft.folder / "other"), graft.folder / "out"
    out.mkdir()
    (out / "saved_model.pb").write_bytes(before["saved_model.pb"])
    (out / "variables").symlink_to("../other/variables")
    graft("convert", "model", "-o", "out")
    assert (contents(graft.folder / "other"), contents(out)) == (before, contents(model))


def test_a_failure_halfway_puts_everything_back(graft, model):
    save_model(graft.folder / "out", 7.0)
    (graft.folder / "out/assets.extra/nested/warmup").mkdir(parents=True)
    (graft.folder / "plain/assets.extra/nested").mkdir(parents=True)
    (graft.folder / "plain/assets.extra/nested/warmup").write_text("not a model's")
    graft.write("file", b"precious")
    before = tree(graft)
    for target, cause in (("out", "folder is in its place"), ("plain", "there already"), ("file", "a file")):
        assert cause in graft("convert", "model", "-o", target, status=1).stderr
        assert tree(graft) == before


@pytest.mark.parametrize("target", ["new", "out", "model"])
def test_a_full_disk_changes_nothing(graft, model, target):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    save_model(graft.folder / "out", 7.0)
    before = tree(graft)
    command = [graft.binary, "partition", model, "-o", graft.folder / target, *ALL]
    done = subprocess.run(
        command, preexec_fn=limit_file_size, capture_output=True, text=True, timeout=60, check=False
    )
    assert (done.returncode, "cannot write" in done.stderr, tree(graft)) == (1, True, before)


def test_a_sub_model_does_not_replace_a_saved_model(graft, model):
    before, message = contents(model), model / "saved_model.pb"
    output = read(message, SavedModel).meta_graphs[0].graph_def.node[0].name
    done = graft("extract", model, "-o", message, "--outputs", output, status=1)
    assert "it is a SavedModel" in done.stderr and contents(model) == before
    graft("extract", model, "-o", "part.pb", "--outputs", output)
    shutil.copy(graft.folder / "part.pb", message)
    assert "not a SavedModel" in graft("check", model, status=1).stderr


def test_a_loop_of_links_is_refused(graft, model):
    (model / "variables/again").symlink_to(".")
    assert "variables/again" in graft("convert", "model", "-o", "out", status=1).stderr
    assert not (graft.folder / "out").exists()


@pytest.mark.parametrize(
    ("options", "chosen"), [([], 2), (["--tags", "train"], 0), (["--tags", "gpu, serve"], 1)]
)
def test_one_meta_graph_is_rewritten_and_the_rest_are_kept(graft, options, chosen):
    save_model(graft.folder / "model", tag_sets=(["train"], ["serve", "gpu"], ["serve"]))
    done = graft("partition", "model", "-o", "out", *ALL, *options)
    assert ("--tags" in done.stderr) == (not options)
    before, after = (read(graft.folder / name, SavedModel).meta_graphs for name in ("model", "out"))
    assert [old != new for old, new in zip(before, after, strict=True)] == [i == chosen for i in range(3)]
    assert '"train", "serve,gpu", "serve"' in graft("info", "model", "--tags", "gpu", status=1).stderr


def test_info_shows_signatures_and_declared_names(graft, model):
    found = json.loads(graft("info", model, "--json").stdout)
    (signature,) = found["signatures"]
    assert signature["inputs"] == [{"key": "in", "name": "x:0", "type": "float32", "shape": [], "sizes": []}]
    assert [each["name"] for each in found["outputs"]] == ["y:0"]
    assert [each["role"] for each in found["declared"]] == ["save", "restore"]
    assert "out = y:0" in graft("info", model).stdout


def test_files_of_tensorflow_and_keras_that_hold_no_graph_are_named(graft, model):
    network = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    for name in ("net.keras", "net.h5"):
        network.save(graft.folder / name)
    graft.write("net.json", network.to_json().encode())
    (graft.folder / "empty").mkdir()
    (graft.folder / "versions").mkdir()
    (graft.folder / "versions/7").symlink_to(model)
    tf.train.Checkpoint(weight=tf.Variable(1.0)).save(str(graft.folder / "run/ckpt"))
    expected = {
        "net.keras": "Keras",
        "net.h5": "HDF5",
        "net.json": "JSON",
        "empty": "empty folder",
        "versions": 'did you mean "versions/7"',
        "model/fingerprint.pb": "side file",
    }
    names = ("", "checkpoint", "ckpt-1", "ckpt-1.index", "ckpt-1.data-00000-of-00001")
    expected |= {f"run/{name}": "TensorFlow checkpoint" for name in names}
    for path, kind in expected.items():
        assert kind in graft("info", path, status=1).stderr


def test_a_shape_by_its_key_keeps_the_signatures_true(graft):
    module = tf.Module()
    module.w = tf.Variable([[1.0, 2.0, 3.0]] * 4)
    module.f = tf.function(lambda rows: {"out": rows @ module.w}, input_signature=[tf.TensorSpec([None, 4])])
    tf.saved_model.save(module, str(graft.folder / "model"), {"first": module.f, "second": module.f})
    graft("convert", "model", "-o", "fixed", "--shape", "rows=2x4")
    with tf.Graph().as_default(), v1.Session() as session:
        signatures = v1.saved_model.load(session, ["serve"], str(graft.folder / "fixed")).signature_def
        for name in ("first", "second"):
            rows, out = signatures[name].inputs["rows"], signatures[name].outputs["out"]
            assert [tf.TensorShape(each.tensor_shape) for each in (rows, out)] == [[2, 4], [2, 3]]
            assert session.graph.get_tensor_by_name(rows.name).shape == [2, 4]
            assert session.run(out.name, {rows.name: [[1.0] * 4] * 2}).tolist() == [[4, 8, 12]] * 2
    assert 'did you mean "rows"?' in graft("info", "model", "--shape", "row=2x4", status=1).stderr
