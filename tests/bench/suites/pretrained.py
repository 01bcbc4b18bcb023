"""`simplify` and `split` on pretrained models at full size, against `cp` of the files that each has written.
The target is 1.5 times that plus 50 ms. The memory is the lowest limit on private memory under which the job
succeeds, which leaves out mapped files; its target is 100 MB. A peer simplifies the same file once, after a
warm-up, and its imports are not counted.
"""

import bisect
import shutil
from collections.abc import Iterator
from pathlib import Path

from measure import Bench, BenchError, children_cpu_ms, execute
from report import header, line, verdict
from suites.simplify import theirs

# The default exporter keeps weights in a data file, and DETR has many that are to be scaled.
MODELS = {
    "resnet50_ts": "batch=1",
    "detr_ts": "batch=1,height=800,width=1066",
    "detr_dyn": "batch=1,height=800,width=1066",
    "bert_ts": "batch=1,sequence=128",
    "bert_dyn": "batch=1,sequence=128",
    "smollm2_dyn": "batch=1,sequence=1,past=511,total=512",
}
PEERS = ["onnxslim", "onnxsim", "onnxruntime"]
HEADER = header("Model", "Job", "graft:", "cp:", "Time", "Memory:", "Result", *(f"{peer}:" for peer in PEERS))


def copy_ms(bench: Bench, folder: Path) -> float:
    times = []
    for _ in range(bench.repeats):
        start = children_cpu_ms()
        execute("cp", "-r", "--reflink=never", folder, bench.scratch / "copy")
        times.append(children_cpu_ms() - start)
        shutil.rmtree(bench.scratch / "copy")
    return min(times)


def private_mb(bench: Bench, words: list[object], folder: Path, output: str) -> int:
    def succeeds(mb: int) -> bool:
        shutil.rmtree(folder)
        folder.mkdir()
        try:
            execute("prlimit", f"--data={mb * 10**6}", bench.binary, *words, "-o", folder / output)
        except BenchError:
            return False
        return True

    limits = range(4, 1024, 4)
    return limits[bisect.bisect_left(limits, True, key=succeeds)]


def measure(bench: Bench, words: list[object]) -> list[str]:
    folder, output = bench.scratch / "written", "out.onnx" if words[0] == "simplify" else "stages"
    folder.mkdir()
    times = []
    for _ in range(bench.repeats):
        shutil.rmtree(folder)  # With a data file in place, the next run would only compare it.
        folder.mkdir()
        times.append(bench.graft(*words, output=f"{folder.name}/{output}", repeats=1).ms)
    ours, copying, mb = min(times), copy_ms(bench, folder), private_mb(bench, words, folder, output)
    shutil.rmtree(folder)
    met = verdict(ours <= 1.5 * copying + 50)
    return [f"{ours:,.0f} ms", f"{copying:,.0f} ms", met, f"{mb} MB", verdict(mb < 100)]


def rows(bench: Bench) -> Iterator[str]:
    names = list(MODELS)[: 1 if bench.quick else None]
    execute(Path(__file__).parents[2] / "pretrained/export", *names)
    models = [bench.cache / "pretrained/models" / name / "model.onnx" for name in names]
    peers = zip(*(theirs(bench, peer, models) for peer in PEERS), strict=True)
    for name, model, results in zip(names, models, peers, strict=True):
        cells = ("fails" if nodes is None else f"{ms:,.0f} ms" for nodes, ms in results)
        yield line(name, "simplify", *measure(bench, ["simplify", model]), *cells)
        for job in (["--backend", "qnn"], ["--stages", "4"]):
            words = ["split", model, "--simplify", "--dim", MODELS[name], *job]
            yield line(name, " ".join(["split", *job]), *measure(bench, words), *[""] * len(PEERS))
