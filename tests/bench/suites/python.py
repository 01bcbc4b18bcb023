"""The Python module, against the command from file to file, and against onnxslim from ModelProto to
ModelProto. The command is a whole process. In Python, starting and importing are not counted. The exports are
those in the folder that `GRAFT_CORPUS` names, and onnxslim runs once on each, after a warm-up.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import graphs
from measure import Bench, execute
from report import Row, bounded, speedup
from suites.onnx_files import synthetic
from suites.simplify import exports

MOST_OVERHEAD, LEAST_SPEEDUP = 1.15, 30
# The command's words, and the module's keywords.
CUT = ["--except", "Erf"], {"except_": ["Erf"]}
SIMPLIFY_AND_CUT = ["--simplify", *CUT[0]], {"simplify": True, **CUT[1]}
CUT_BY_PASS = ["--passes", "partition(except=Erf)"], {"pipeline": "partition(except=Erf)"}
PLAIN = [], {}


class Module:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.python = bench.cache / "simplifiers/bin/python"
        folder = bench.build("graft_python", "-DGRAFT_BUILD_PYTHON=ON")
        self.environment = {**os.environ, "PYTHONPATH": str(folder / "python")}

    def times(self, *words: object) -> list[float]:
        script = Path(__file__).parents[1] / "python_module.py"
        return list(map(float, execute(self.python, script, *words, env=self.environment).stdout.split()))

    def against_command(
        self, command: str, options: tuple[list, dict], subject: str, models: list[Path]
    ) -> Row:
        """The two take turns, each time in a new process, so that they meet the same noise."""
        words, keywords = options
        ours = theirs = 0.0
        for model in models:
            name = "stages" if command == "split" else f"out{model.suffix}"
            runs = []
            for _ in range(self.bench.repeats):
                by_command = self.bench.graft(command, model, *words, output=name, repeats=1).ms
                execute("rm", "-r", self.bench.scratch / name)
                (ms,) = self.times("file", command, json.dumps(keywords), model, self.bench.scratch / name)
                runs.append((ms, by_command))
            ours += min(ms for ms, _ in runs)
            theirs += min(ms for _, ms in runs)
        return bounded(
            f"{' '.join([command, *words])}, against the command", subject, ours, theirs, MOST_OVERHEAD
        )

    def against_onnxslim(self, subject: str, models: list[Path]) -> Row:
        ours = sum(self.times("proto", "graft", self.bench.repeats, *models))
        theirs = sum(self.times("proto", "onnxslim", 1, *models))
        return speedup("simplify a ModelProto, against onnxslim", subject, ours, theirs, LEAST_SPEEDUP)


def rows(bench: Bench) -> Iterator[Row]:
    module = Module(bench)
    for model in (
        bench.synthetic(graphs.transformer, bench.nodes),
        synthetic(bench, graphs.transformer, bench.nodes),
        bench.resnet50(),
    ):
        yield module.against_command("run", CUT_BY_PASS, model.name, [model])
        # The module also returns every segment's nodes and ports, as the command does only with --json.
        yield module.against_command("partition", CUT, model.name, [model])
        yield module.against_command("partition", ([*CUT[0], "--json"], CUT[1]), model.name, [model])
    if "GRAFT_CORPUS" not in os.environ:
        return
    dynamic, fixed = exports(bench, bench.scratch / "fixed for python")
    yield module.against_command("simplify", PLAIN, "the exports", dynamic)
    yield module.against_command("split", SIMPLIFY_AND_CUT, "the exports, fixed", fixed)
    yield module.against_onnxslim("the exports", dynamic)
    yield module.against_onnxslim("the exports, fixed", fixed)
