/* Rule sets that passes take as data. docs/rewrite.md gives their language. */
#include "formats/onnx/onnx.h"

#pragma GCC diagnostic ignored "-Woverlength-strings"

/* clang-format off */

/* Most files state the shapes of their inputs and outputs alone. */
#define AXES \
    "infer axes { t = *(_...) => rank(t) }\n" \
    "infer axes { t = Gemm|Flatten(_...) => 2 }\n" \
    "infer axes { t = Reshape(_, shape) => size(shape) }\n" \
    "infer axes { t = Relu|LeakyRelu|Elu|Selu|Tanh|Sigmoid|HardSigmoid|Softplus|Erf|Gelu|com.microsoft.Gelu|\n" \
    "                 Clip|Softmax|Dropout|Identity|Cast|Neg|Transpose|Concat|BatchNormalization|\n" \
    "                 LayerNormalization(x, _...) => axes(x) }\n" \
    "infer axes { t = MatMul(a, b) where axes(b) == 2, axes(a) == 2 => 2 }\n" \
    "infer axes { t = commutative Add|Sub|Mul|Div(a, b) where rank(b) <= 2, axes(a) == 2 => 2 }\n" \
    "infer axes { t = Add|Sub|Mul|Div(a, b) where axes(a) == 2, axes(b) <= 2 => 2 }\n"

/* Gemm broadcasts its third input to the product, never the other way round. */
#define GEMM(name, condition) \
    "rule " name " { product = MatMul(a, b); out = commutative Add(product, c)\n" \
    "  where version(out) >= 7, type(b) or type(c) or type(a) == float32 | float64,\n" \
    "    rank(c) <= 2, " condition ", axes(b) == 2, axes(a) == 2\n" \
    "=> out = Gemm(a, b, c) }\n"

/* ONNX Runtime's own ops are for its CPU kernels: other runtimes lack them, and CUDA takes only Relu. */
#define CONV(name, activation, attrs) \
    "rule " name " { conv = Conv(x, w, rest...); out = " activation "\n" \
    "  where placed(conv, 'CPU'), type(w) or type(x) == float32\n" \
    "=> out = com.microsoft.FusedConv(x, w, rest...) {conv.*, activation = op(out)" attrs "} }\n"

/* A constant must not add axes to the result. */
#define IS(name, number) "value(" name ") ~ " number ", rank(" name ") <= rank(x) or 0"
#define GELU_AS(name, op, versions, scaled, scale, product) \
    "rule " name " { scaled = " scaled "; erf = Erf(scaled); sum = commutative Add(erf, one)\n" product "\n" \
    "  where version(out) " versions ", type(one) == float32,\n" \
    "    " IS("k", scale) ", " IS("one", "1") ", " IS("half", "0.5") "\n" \
    "=> out = " op "(x) }\n"
#define GELU_SCALED(name, scaled, scale, product) \
    GELU_AS(name, "Gelu", ">= 20", scaled, scale, product) \
    GELU_AS(name "-contrib", "com.microsoft.Gelu", "< 20, placed(out, 'CPU')", scaled, scale, product)
#define GELU(name, first, second) \
    GELU_SCALED("gelu-div-" name, "Div(x, k)", "1.41421356", \
                "part = commutative Mul(" first "); out = commutative Mul(part, " second ")") \
    GELU_SCALED("gelu-mul-" name, "commutative Mul(x, k)", "0.70710678", \
                "part = commutative Mul(" first "); out = commutative Mul(part, " second ")")

static const char fuse[] =
    AXES
    GEMM("gemm-row", "size(c) == dims(b)[1], dims(c)[-1] == dims(b)[1]")
    GEMM("gemm-scalar", "size(c) == 1")
    GEMM("gemm-matrix", "dims(c) == [dims(a)[0], dims(b)[1]]")

    CONV("conv-activation", "Relu|Sigmoid|Tanh(conv)", "")
    CONV("conv-leaky-relu", "LeakyRelu(conv)", ", activation_params = [out.alpha or 0.01]")
    CONV("conv-hard-sigmoid", "HardSigmoid(conv)", ", activation_params = [out.alpha or 0.2, out.beta or 0.5]")
    CONV("conv-clip", "Clip(conv, low, high) where value(low) <= value(high)",
         ", activation_params = [value(low), value(high)]")
    CONV("conv-clip-attrs", "Clip(conv) where out.min <= out.max", ", activation_params = [out.min, out.max]")

    GELU("halved-last", "x, sum", "half")
    GELU("halved-input", "x, half", "sum")
    GELU("halved-sum", "sum, half", "x");

/* clang-format on */

graft_string graft_onnx_preset(void *state, graft_string name) {
    (void)state;
    return graft_str(graft_string_is(name, "fuse") ? fuse : NULL);
}
