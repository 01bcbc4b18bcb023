"""Four pipeline stages against the optima that HiGHS proves under graft's estimates, and as they run in ONNX
Runtime after a profile. The models are the exports in the folder that `GRAFT_CORPUS` names, and those that
`tests/pretrained/run` has left in the cache. The solver stops after 20 seconds. A ratio marked "≤" is to the
bound that it had reached by then, and one marked "≥" to the time that it had taken.
"""

import json
import os
import statistics
from collections.abc import Iterator
from pathlib import Path

import graphs
import onnx_graphs
from measure import Bench, execute
from report import header, line, verdict

HEADER = header("Work", "Input", "Ratio:", "Target", "Result")
# The greatest mean and worst ratios. With no link given, graft gives up some time for whole layers.
TARGETS = {
    "fast": ("Slowest stage, `--link 10GB`", 1.01, 1.05),
    "slow": ("Slowest stage, `--link 500MB`", 1.01, 1.05),
    "default": ("Slowest stage, no options", 1.01, 1.05),
    "in order": ("Slowest stage with either link, to the stored order's best", None, 1.000001),
    "traffic": ("Traffic under `--max-weights`", 1.05, None),
}


def peer(bench: Bench, job: str, model: Path) -> dict:
    script = Path(__file__).parents[1] / "stages_peer.py"
    printed = execute(
        bench.cache / "solver/bin/python", script, job, bench.binary, model, bench.scratch
    ).stdout
    return json.loads(
        next(text for text in printed.splitlines() if text.startswith("{"))
    )  # HiGHS prints too.


def name_of(model: Path) -> str:
    return f"{model.parent.name}, pretrained" if model.stem == "model" else model.stem


def at_most(work: str, subject: str, ratio: float, limit: float | None) -> str:
    return line(
        work, subject, f"{ratio:.3f}x", *((f"≤ {limit}x", verdict(ratio <= limit)) if limit else ("", ""))
    )


def against_optima(bench: Bench, models: list[Path]) -> Iterator[str]:
    results = {}
    for model in models:
        if found := peer(bench, "exact", model):
            results[name_of(model)] = found["ratios"]
            ratios = [f"{'≤ ' * (key in found['unproven'])}{found['ratios'][key]:.3f}" for key in TARGETS]
            yield line("The five below", name_of(model), ", ".join(ratios), "", "")
    for key, (work, mean, worst) in TARGETS.items() if results else ():
        ratios_by_name = {name: each[key] for name, each in results.items()}
        yield at_most(work, f"mean of {len(results)}", statistics.mean(ratios_by_name.values()), mean)
        name = max(ratios_by_name, key=ratios_by_name.__getitem__)
        yield at_most(work, f"worst: {name}", ratios_by_name[name], worst)


def planning_time(bench: Bench) -> Iterator[str]:
    for shape in graphs.transformer, graphs.layered:
        small, large = (
            bench.model(
                f"{shape.__name__}_{n}.onnx", lambda shape=shape, n=n: onnx_graphs.synthetic(shape, n)
            )
            for n in (bench.nodes // 50, bench.nodes)
        )
        ours = [
            bench.graft("partition", each, "--stages", 8, output="out.onnx").ms for each in (small, large)
        ]
        theirs = peer(bench, "solver", small)
        ratio = theirs["ms"] / ours[0]
        speed = f"{'' if theirs['is_proven'] else '≥ '}{ratio:,.0f}x"
        yield line(
            f"8 stages from file to file, {ours[0]:.1f} ms, against the solver",
            small.stem,
            speed,
            "≥ 100x",
            verdict(ratio >= 100),
        )
        yield at_most(f"The same for 50 times the nodes, {ours[1]:.0f} ms", large.stem, ours[1] / ours[0], 75)


def rows(bench: Bench) -> Iterator[str]:
    exports = (
        sorted(Path(os.environ["GRAFT_CORPUS"], "exports").glob("*.onnx"))
        if "GRAFT_CORPUS" in os.environ
        else []
    )
    pretrained = [] if bench.quick else sorted(bench.cache.glob("pretrained/models/*_ts/model.onnx"))
    yield from against_optima(
        bench, [m for m in exports if not bench.quick or m.stem == "resnet_ts"] + pretrained
    )
    for model in pretrained:
        if model.parent.name in ("resnet50_ts", "bert_ts"):
            for how, times in peer(bench, "measured", model).items():
                work = f"Slowest stage over the mean, {how}: {', '.join(f'{ms:.1f}' for ms in times)} ms"
                yield at_most(work, name_of(model), max(times) / statistics.mean(times), 1.15)
    yield from planning_time(bench)
