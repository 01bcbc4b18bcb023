"""Rules for the random graphs that keep values, but check nothing else."""

import itertools

UNARY = ("Neg", "Abs", "Tanh", "Sin", "Cos", "Erf", "Sigmoid")
READERS = (*UNARY, "AddV2", "Maximum", "Minimum")
ONCE = "where out._made or false == false, a._made or false == false"
MADE = "{out.T, _made = true}"


def rules() -> str:
    found = [
        "rule identity { out = Identity(x) => out = x }",
        "rule unpack { p = Pack(x, y); out = Unpack(p) -> 2 => out = (x, y) }",
        "rule constant { out = Sub(x, y) {T = float32}"
        " => k = Const() {dtype = float32, value = float32() [-1]};"
        " m = Mul(y, k) {out.T}; out = AddV2(x, m) {out.T} }",
        "rule drop { out = Minimum(places, zero) where op(places) == 'TopKV2', value(zero) == 0"
        " => out = ZerosLike(places) {out.T} }",
    ]
    for first, second in itertools.product(UNARY, READERS):
        found += [
            f"rule chain-{first}-{second} {{ a = {first}(x); out = {second}(a, rest...) {ONCE}"
            f" => t = {first}(x) {MADE}; out = {second}(t, rest...) {MADE} }}",
            f"rule sibling-{first}-{second} {{ a = {first}(x); out = {second}(x, rest...) {ONCE}"
            f" => t = {first}(x) {MADE}; out = {second}(x, rest...) {MADE}; a = t }}",
        ]
    return "\n".join(found)
