"""Small models for the module's tests."""

import graft

BRANCHES = """inputs(x: float32, p: bool); k = Constant() {value = float32(2)[1, 2]}; a = Neg(x) -> (a)
y = If(p) -> (y) body then_branch { n = Add(a, k); outputs(n) } body else_branch { m = Cos(a); outputs(m) }
outputs(y)
function f { inputs(v); n = Sin(v); outputs(n) }"""

META_GRAPH = b"""meta_info_def { tags: "serve" }
graph_def {
  node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
  node { name: "y" op: "Neg" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
  node { name: "z" op: "Erf" input: "y" attr { key: "T" value { type: DT_FLOAT } } }
}
signature_def { key: "serving_default" value {
  inputs { key: "in" value { name: "x:0" } } outputs { key: "out" value { name: "z:0" } } } }"""


def parsed(notation, format="onnx"):
    graph = graft.create(format)
    graph.parse(notation)
    return graph


def chain(length):
    """Neg and Erf by turns."""
    nodes = (f"t{i + 1} = {('Neg', 'Erf')[i % 2]}(t{i})" for i in range(length))
    return parsed(f"inputs(t0: float32); {'; '.join(nodes)}; outputs(t{length})")
