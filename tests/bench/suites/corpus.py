"""Every job on the two largest public models of each kind, from the folder that `GRAFT_CORPUS` names."""

import csv
import os
import statistics
from collections.abc import Iterator
from pathlib import Path

import jobs
from costs import Runner
from measure import Bench
from report import header, line

HEADER = header("Model", "Nodes:", "Jobs:", "Median:", "Slowest")
KINDS = ("graphdef", "metagraph", "savedmodel", "onnx")


def rows(bench: Bench) -> Iterator[str]:
    if "GRAFT_CORPUS" not in os.environ:
        return
    folder = Path(os.environ["GRAFT_CORPUS"])
    with (folder / "MANIFEST.tsv").open() as manifest:
        entries = [entry for entry in csv.DictReader(manifest, delimiter="\t") if entry["loads"] == "yes"]
    entries.sort(key=lambda entry: -int(entry["nodes"]))
    for kind in KINDS:
        for entry in [entry for entry in entries if entry["path"].startswith(kind)][:2]:
            model = folder / entry["path"]
            model = model.parent if model.name == "saved_model.pb" else model
            runner, times = Runner(bench, model), []
            for job in jobs.ALL:
                applies = job.command and "middle" not in job.command
                if applies and not (job.graphdef_only and kind == "onnx") and (cost := runner.cost(job, 3)):
                    times.append((cost.ms, job.name))
            median, nodes = statistics.median(ms for ms, _ in times), bench.graft_json("info", model)["nodes"]
            slowest = "{:.1f} ms `{}`".format(*max(times))
            yield line(model.name, f"{nodes:,}", len(times), f"{median:.1f} ms", slowest)
