"""Help, and command lines that make no sense."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

COMMANDS = [
    "freeze",
    "simplify",
    "partition",
    "draw",
    "run",
    "split",
    "extract",
    "diff",
    "convert",
    "info",
    "check",
]
MODEL = Path(__file__).parents[2] / "examples/tiny_model.pb"


def test_help_lists_every_command(graft):
    assert set(re.findall(r"^  (\w+)  ", graft("--help").stdout, re.MULTILINE)) == {*COMMANDS, "backends"}


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_a_commands_help_are_good_usage(graft, command):
    examples = re.findall(rf"^  graft ({command} .*)", graft(command, "--help").stdout, re.MULTILINE)
    assert examples
    for example in examples:
        # Their files are not there, which is status 1. Bad usage is 2.
        graft(*shlex.split(example, comments=True), status=1)


@pytest.mark.parametrize("command", COMMANDS)
def test_bad_usage_points_to_the_help(graft, command):
    for words in ([], ["a", "b", "c"], ["a", "--tags"], ["a", "--frobnicate"]):
        done = graft(command, *words, status=2)
        assert f"graft {command} --help" in done.stderr and not done.stdout


@pytest.mark.parametrize(("words", "meant"), [(["partiton"], "partition"), (["info", "a", "--jsno"], "json")])
def test_a_misspelt_word_gets_the_nearest(graft, words, meant):
    assert re.search(f"did you mean .*{meant}", graft(*words, status=2).stderr)


def test_a_path_may_have_spaces_and_any_letters(graft):
    folder = graft.folder / "größe 模型"
    folder.mkdir()
    shutil.copy(MODEL, folder / "ü.pb")
    done = graft("partition", f"{folder.name}/ü.pb", "-o", f"{folder.name}/新 しい.pb", "--ops", "Relu")
    assert "新 しい.pb" in done.stdout
    assert {path.name for path in folder.iterdir()} == {"ü.pb", "新 しい.pb"}
