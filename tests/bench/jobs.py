"""Every command, pass and strategy, as the command and as the library's pipelines spell it."""

from __future__ import annotations

from dataclasses import dataclass

from awkward_graphs import Family


@dataclass(frozen=True)
class Job:
    name: str
    # The command's words after the model. MODEL, FIRST, SECOND and RANGES stand for files.
    command: tuple[str, ...] = ()
    pipeline: str = ""  # For c_api.c, which adds passes of its own.
    before: str = ""  # The pipeline that gives it something to do.
    output: str | None = ""  # How the output's name ends, if not like the input's. None: it writes none.
    graphdef_only: bool = False

    def suits(self, family: Family) -> bool:
        return family.builder.suffix == ".pb" or not self.graphdef_only


def partition(option: str, **settings) -> Job:
    words = ("partition", "--except", "Erf", *([f"--{option}"] if option else []))
    pipeline = f"partition(except=Erf,{option})" if option else CUT
    return Job(f"partition({option})" if option else "partition", words, pipeline, **settings)


def run(pipeline: str, name: str = "", **settings) -> Job:
    return Job(name or pipeline, ("run", "--passes", pipeline), pipeline, **settings)


CUT, TAP = "partition(except=Erf)", "calibrate(except=Erf)"
BACKENDS = {  # As in c_api.c and cpp_layer.cpp.
    "FIRST": "Relu,Tanh,Neg,AddV2,Add,Mul,MatMul,Conv2D,Conv,BiasAdd",
    "SECOND": "Sigmoid,Sin,Cos,Tanh,Softmax,Maximum,Max,AddN,Sum",
}
STRATEGIES = (
    partition("strategy=connected"),
    Job("partition, selector", pipeline="selector"),
    Job("partition, a segment at a time", pipeline="stepwise"),
    Job("partition, two back ends", ("partition", "--backend", *BACKENDS), "backends"),
    partition(""),
)
# A job comes right after the one that prepares its input, so that counting need not run that twice.
PASSES = (
    run("inline", before=CUT),
    *(partition(option) for option in ("min-size=3", "max-size=50", "max-weights=64", "max-segments=20")),
    partition("max-activations=64"),
    partition("engine", graphdef_only=True),
    Job("partition(stages=4)", ("partition", "--stages", "4"), "partition(stages=4)"),
    Job("partition, vetoes", pipeline="vetoes"),
    *map(
        run,
        (
            "sort",
            "dedupe-control",
            "remove-identity",
            "cse",
            "dedupe-ports",
            "inline(all)",
            "infer-shapes",
            "fold",
            "simplify",
            "lower(except=[Erf,Neg,Sigmoid])",
            "fuse(device=cpu)",
        ),
    ),
    Job("prune", ("run", "--passes", "prune", "--outputs", "middle"), "fetch-middle,prune"),
    run('rewrite(text="rule r { a = Neg(x); b = Neg(a) => b = x }")', "rewrite"),
    *(
        run(each, graphdef_only=True)
        for each in ("fix-metadata", "layout(preset=mkl-native)", "layout(preset=mkl)")
    ),
    run("check-metadata", before="layout(preset=mkl)", graphdef_only=True),
    run(TAP, "calibrate"),
    Job("finish-calibration", ("run", "--passes", "finish-calibration(ranges=RANGES)"), "unit-ranges", TAP),
    Job("extract", ("extract", "--outputs", "middle"), "extract-middle"),
)
COMMANDS = (
    Job("partition --json", ("partition", "--except", "Erf", "--json"), output=None),
    Job("split", ("split", "--except", "Erf"), output=".stages"),
    Job("split --simplify", ("split", "--simplify", "--except", "Erf,Neg,Sigmoid"), output=".stages"),
    Job("split --stages 4", ("split", "--stages", "4"), output=".stages"),
    Job("draw", ("draw", "--except", "Erf"), output=".dot"),
    Job("convert to text", ("convert",), output=".pbtxt"),
    Job("diff", ("diff", "MODEL"), output=None),
    Job("info", ("info",), output=None),
    Job("check", ("check",), output=None),
)
ALL = (*STRATEGIES, *PASSES, *COMMANDS)
TIDY = run(
    "sort,dedupe-control,remove-identity,cse,dedupe-ports,inline(all),fuse(device=cpu)", "seven passes"
)
