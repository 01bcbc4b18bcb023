/* Rule sets and tables that passes take as data. docs/rewrite.md and docs/layout.md give their languages. */
#include "formats/graphdef/graphdef.h"

#pragma GCC diagnostic ignored "-Woverlength-strings"

/* clang-format off */

#define WINDOW(node) node ".T, " node ".strides, " node ".padding, " node ".data_format, " node ".dilations"

/* ---- fuse: only what the CPU kernels run both with oneDNN and without. A node without a device may go to a
 * GPU, so it gets only the forms that the GPU kernels have too. ---- */

#define BROADCASTS "commutative Add|AddV2|Sub|Mul|RealDiv|Maximum|Minimum"

/* Defines `name` as the size of an axis that counts from the end, as broadcasting does. */
#define AXIS(name, axis) \
    "infer " name " { t = *(_...) => dims(t)[" axis "] }\n" \
    "infer " name " { t = Identity|ReadVariableOp|Cast|BiasAdd|Relu|Relu6|Elu|LeakyRelu|Selu|Tanh|Sigmoid|\n" \
    "  Softplus|Softmax|Neg|Abs|Square|Sqrt|Rsqrt|Exp|Log|Erf|Sin|Cos|ClipByValue|AddN|LRN|StopGradient|\n" \
    "  FusedBatchNorm|FusedBatchNormV2|FusedBatchNormV3|Dequantize|FakeQuantWithMinMaxArgs|\n" \
    "  FakeQuantWithMinMaxVars|FakeQuantWithMinMaxVarsPerChannel|IdentityN|Enter|Exit|NextIteration(x, _...)\n" \
    "  => " name "(x) }\n" \
    "infer " name " { t = " BROADCASTS "(x, _) where " name "(x) > 1 => " name "(x) }\n" \
    "infer " name " { t = " BROADCASTS "(x, y) where size(y) == 1 => " name "(x) }\n" \
    "infer " name " { t = Variable|VariableV2|VarHandleOp() => t.shape[" axis "] }\n" \
    "infer " name " { t = Reshape(_, to) where values(to)[" axis "] > 0 => values(to)[" axis "] }\n" \
    "infer " name " { t = Transpose(x, order) => dims(x)[values(order)[" axis "]] }\n" \
    "infer " name " { t = Merge(a, b) where " name "(a) == " name "(b) => " name "(a) }\n" \
    "infer " name " { t = *(x, _) where op(t) == 'Switch' => " name "(x) }\n"

#define CONCAT(inputs, sizes) \
    "infer channels { t = ConcatV2(a, b, " inputs "axis) where value(axis) == -1 | 3\n" \
    "  => sum([channels(a), channels(b)" sizes "]) }\n"

/* Without oneDNN there is no fused kernel for a grouped convolution, whose filter is less deep than its input.
 * Only the shapes tell, and most files state few, so the channels are followed upstream. No tensor on the way
 * has more than four axes; `of_image` is for one that has just four. */
#define CHANNELS \
    "infer channels { t = BiasAdd|FusedBatchNorm|FusedBatchNormV2|FusedBatchNormV3(_, b, _...)\n" \
    "  {data_format = 'NHWC'} => size(b) or channels(b) }\n" \
    "infer channels { t = Conv2D|_FusedConv2D(_, w, _...) {data_format = 'NHWC'} => channels(w) }\n" \
    AXIS("channels", "-1") AXIS("depth", "-2") \
    "infer channels { t = MaxPool|AvgPool(x) {data_format = 'NHWC'}\n" \
    "  where [t.ksize[3], t.strides[3]] == [1, 1] => channels(x) }\n" \
    "infer channels { t = DepthwiseConv2dNative(_, w) {data_format = 'NHWC'}\n" \
    "  => product([depth(w), channels(w)]) }\n" \
    "infer channels { t = ResizeBilinear|ResizeBicubic|ResizeNearestNeighbor(x, _) => channels(x) }\n" \
    "infer channels { t = Pad|PadV2|MirrorPad(x, by, _...)\n" \
    "  => sum([channels(x), values(by)[-2], values(by)[-1]]) }\n" \
    "infer channels { t = ExpandDims(_, axis) where value(axis) == -1 | 3 => 1 }\n" \
    "infer channels { t = ExpandDims(x, axis) where value(axis) == 0 | -2 | -3 | -4 => channels(x) }\n" \
    "infer channels { to = Pack(_, _, _, last); t = Reshape(_, to) where value(last) > 0 => value(last) }\n" \
    CONCAT("", "") \
    CONCAT("c, ", ", channels(c)") \
    CONCAT("c, d, ", ", channels(c), channels(d)") \
    CONCAT("c, d, e, ", ", channels(c), channels(d), channels(e)") \
    CONCAT("c, d, e, f, ", ", channels(c), channels(d), channels(e), channels(f)") \
    "infer of_image { t = ExpandDims(x, axis) where value(axis) == 1 | 2 => channels(x) }\n" \
    "infer of_image { t = Mean(x, axes) {keep_dims = true} where values(axes) == [1, 2] => channels(x) }\n"

#define CONV \
    "conv = Conv2D(x, w) {T = float32, data_format = 'NHWC'}\n"
#define FUSED_CONV(device, inputs, attrs) \
    "where " device "(conv, 'CPU'), channels(x) or of_image(x) == depth(w)\n" \
    "=> out = _FusedConv2D(x, w, " inputs ") {" WINDOW("conv") ", conv.explicit_paddings,\n" \
    "   conv._output_shapes, " attrs "} }\n"
#define BIAS(name) \
    name " = BiasAdd(conv, b) {data_format = 'NHWC'}\n"
#define WITH_BIAS(device, more) \
    FUSED_CONV(device, "b", "num_args = 1, TArgs = [float32], fused_ops = ['BiasAdd'" more)
#define NORM(name) \
    name " = FusedBatchNorm|FusedBatchNormV2|FusedBatchNormV3(conv, scale, offset, mean, variance)\n" \
    "  {is_training = false, data_format = 'NHWC'}\n"
#define WITH_NORM(name, more) \
    FUSED_CONV("placed", "scale, offset, mean, variance", \
               "num_args = 4, TArgs = [float32, float32, float32, float32], " \
               name ".epsilon, fused_ops = ['FusedBatchNorm'" more)
#define MATMUL \
    "mm = MatMul(a, w) {T = float32}\n"
/* With an inner size of 0, the fused kernel gives zeros and forgets the bias. */
#define INNER \
    "infer inner { t = MatMul(_, w) {transpose_b = false} => depth(w) }\n" \
    "infer inner { t = MatMul(_, w) {transpose_b = true} => channels(w) }\n" \
    "infer inner { t = MatMul(a, _) {transpose_a = false} => channels(a) }\n" \
    "infer inner { t = MatMul(a, _) {transpose_a = true} => depth(a) }\n"
#define FUSED_MATMUL(device, more) \
    "where " device "(mm, 'CPU'), inner(mm) > 0\n" \
    "=> out = _FusedMatMul(a, w, b) {mm.T, mm.transpose_a, mm.transpose_b,\n" \
    "   mm._output_shapes, num_args = 1, fused_ops = ['BiasAdd'" more "} }\n"
#define ALONE "]"
#define ACTIVATED ", op(out)], leakyrelu_alpha = out.alpha or 0.2"

static const char fuse[] =
    CHANNELS INNER
    "rule conv-bias-relu {" CONV BIAS("bias") "out = Relu(bias)\n" WITH_BIAS("on", ACTIVATED)
    "rule conv-bias-activation {" CONV BIAS("bias") "out = Relu6|Elu|LeakyRelu(bias)\n"
        WITH_BIAS("placed", ACTIVATED)
    "rule conv-bias {" CONV BIAS("out") WITH_BIAS("placed", ALONE)
    "rule conv-norm-activation {" CONV NORM("norm") "out = Relu|Relu6|Elu|LeakyRelu(norm)\n"
        WITH_NORM("norm", ACTIVATED)
    "rule conv-norm {" CONV NORM("out") WITH_NORM("out", ALONE)
    "rule matmul-bias-relu {" MATMUL "bias = BiasAdd(mm, b)\n out = Relu(bias)\n" FUSED_MATMUL("on", ACTIVATED)
    "rule matmul-bias-activation {" MATMUL "bias = BiasAdd(mm, b)\n"
        "out = Relu6|Elu|LeakyRelu|Tanh|Sigmoid(bias)\n" FUSED_MATMUL("placed", ACTIVATED)
    "rule matmul-bias {" MATMUL "out = BiasAdd(mm, b)\n" FUSED_MATMUL("on", ALONE);

/* ---- The two layout tables. Each defines KERNEL, the label that selects its kernels. ---- */

#define CONV_ATTRS(node) WINDOW(node) ", " node ".use_cudnn_on_gpu, " node ".explicit_paddings"
#define POOL_ATTRS "n.T, n.ksize, n.strides, n.padding, n.data_format"
#define NORM_ATTRS "n.T, n.U, n.epsilon, n.data_format, n.is_training, n.exponential_avg_factor"
#define LRN_ATTRS "n.T, n.depth_radius, n.bias, n.alpha, n.beta"

/* The gradient and pooling kernels ignore explicit padding, and before TensorFlow 2 all did. */
#define NOT_EXPLICIT(node) node ".padding or 'SAME' != 'EXPLICIT'"
/* Given no elements, the kernels get the result's shape wrong, leave an output unset or abort. */
#define NOT_EMPTY(tensor) "size(" tensor ") or 1 > 0"

#define MERGES(conv_op, conv_condition, grad_op) \
    "rule conv-bias {\n" \
    "  conv = Conv2D(x, w) {T = float32}\n" \
    "  out = BiasAdd(conv, b) {T = conv.T, data_format = conv.data_format}\n" \
    "  where " conv_condition "\n" \
    "=> out = " conv_op "(x, w, b) {" CONV_ATTRS("conv") KERNEL "} }\n" \
    "rule conv-bias-gradient {\n" \
    "  bias = BiasAddGrad(dy) {T = float32}\n" \
    "  out = Conv2DBackpropFilter(x, sizes, dy) {T = bias.T, data_format = bias.data_format}\n" \
    "  where " NOT_EXPLICIT("out") ", " NOT_EMPTY("x") "\n" \
    "=> out = " grad_op "(x, sizes, dy) {" WINDOW("out") ", out.use_cudnn_on_gpu" KERNEL "}\n" \
    "   bias = out:1 }\n"

/* `more` is the rest of the pattern. */
#define TWIN(name, ops, more, op, attrs) \
    "twin " name " { n = " ops "(in...) {T = float32} " more "\n=> n = " op "(in...) {" attrs KERNEL "} }\n"

/* The window spans neither images nor channels. */
#define SPATIAL(format, channels) \
    "where n.data_format == '" format "', " NOT_EXPLICIT("n") ",\n" \
    "  [n.ksize[0], n.ksize[" channels "], n.strides[0], n.strides[" channels "]] == [1, 1, 1, 1]"
#define POOL(name, options, ops, op, attrs) \
    TWIN(name "-nhwc" options, ops, SPATIAL("NHWC", "3"), op, POOL_ATTRS attrs) \
    TWIN(name "-nchw" options, ops, SPATIAL("NCHW", "1"), op, POOL_ATTRS attrs)

/* A gradient op has a twin only where it can take the forward twin's workspace. */
#define WITH_WORKSPACE(name, forward, backward, inputs, more, op, attrs) \
    "twin " name " { forward = " forward "; n = " backward "(" inputs ") {T = float32} " more "\n" \
    "=> n = " op "(" inputs ", forward:1) {" attrs ", workspace_enabled = true" KERNEL "}\n" \
    "   set forward {workspace_enabled = true} }\n"
#define SAME_WINDOW \
    "where [n.ksize, n.strides] == [forward.ksize, forward.strides],\n" \
    "  [n.padding, n.data_format] == [forward.padding, forward.data_format]"
#define NO_WORKSPACE ", workspace_enabled = false"

#define KERNEL ", _kernel = 'MklLayoutDependentOp'"
static const char mkl[] =
    "slots contiguous\n"
    "device 'CPU'\n"
    "dummy 'DMT/' = Const {dtype = uint8, value = uint8(8) [0, 0, 0, 0, 0, 0, 0, 0]}\n"
    "convert 'Mkl2Tf/' = _MklToTf {T = type(tensor), data_format = node.data_format or 'NHWC'" KERNEL "}\n"
    "align 'MklInputConversion/' = _MklInputConversion {node.T" KERNEL "}\n"
    MERGES("__MklDummyConv2DWithBias", NOT_EXPLICIT("conv"), "__MklDummyConv2DBackpropFilterWithBias")
    TWIN("conv (gains 1)", "Conv2D", "where " NOT_EXPLICIT("n"), "_MklConv2D", CONV_ATTRS("n"))
    TWIN("conv-bias (gains 1)", "__MklDummyConv2DWithBias", "", "_MklConv2DWithBias", CONV_ATTRS("n"))
    "twin conv-bias-gradient { n = __MklDummyConv2DBackpropFilterWithBias(in...) -> 2\n"
    "=> n = _MklConv2DBackpropFilterWithBias(in...) {" WINDOW("n") ", n.use_cudnn_on_gpu" KERNEL "} -> 2 }\n"
    "twin conv-input-gradient {\n"
    "  conv = _MklConv2D|_MklConv2DWithBias(_, w, _...)\n"
    "  n = Conv2DBackpropInput(sizes, w, dy) {T = float32}\n"
    "  where " NOT_EXPLICIT("n") ", size(sizes) or 4 == 4\n"
    "  where readers(w, ['Conv2D', '__MklDummyConv2DWithBias', '_MklConv2D', '_MklConv2DWithBias']) == 1\n"
    "=> n = _MklConv2DBackpropInput(sizes, conv:1, dy) {" CONV_ATTRS("n") KERNEL "} }\n"
    "twin conv-gradient { n = Conv2DBackpropInput(sizes, w, dy) {T = float32}\n"
    "  where " NOT_EXPLICIT("n") ", size(sizes) or 4 == 4\n"
    "=> n = _Mkl*(sizes, w, dy) {" CONV_ATTRS("n") KERNEL "} }\n"
    TWIN("conv-filter-gradient", "Conv2DBackpropFilter", "where " NOT_EXPLICIT("n"), "_Mkl*", CONV_ATTRS("n"))
    TWIN("average-pool", "AvgPool|AvgPoolGrad", "", "_Mkl*", POOL_ATTRS)
    POOL("max-pool", " (gains 1)", "MaxPool", "_MklMaxPool", NO_WORKSPACE)
    WITH_WORKSPACE("max-pool-gradient", "_MklMaxPool(_...)", "MaxPoolGrad", "x, forward, dy", SAME_WINDOW,
                   "_MklMaxPoolGrad", POOL_ATTRS)
    TWIN("lrn (gains 1)", "LRN", "where n.depth_radius == 2", "_MklLRN", LRN_ATTRS NO_WORKSPACE)
    WITH_WORKSPACE("lrn-gradient", "_MklLRN(_...)", "LRNGrad", "dy, x, forward", "where n.depth_radius == 2",
                   "_MklLRNGrad", LRN_ATTRS)
    "twin batch-norm { n = FusedBatchNorm|FusedBatchNormGrad(in...) {T = float32} -> 5\n"
    "=> n = _Mkl*(in...) {" NORM_ATTRS KERNEL "} -> 5 }\n"
    TWIN("relu", "Relu|ReluGrad", "", "_Mkl*", "n.T")
    TWIN("concat", "Concat|ConcatV2", "where n.Tidx or int32 == int32", "_Mkl*", "n.T, n.N, n.Tidx")
    TWIN("reshape", "Reshape", "", "_MklReshape", "n.T, n.Tshape")
    TWIN("add-n", "AddN", "where n.N == 2", "_MklAddN", "n.T, n.N")
    TWIN("element-wise (follows, aligned)", "Add|Sub|Mul|Maximum|SquaredDifference", "", "_Mkl*", "n.T")
    TWIN("identity (follows)", "Identity", "", "_MklIdentity", "n.T")
#undef KERNEL
#define KERNEL ", _kernel = 'MklNameChangeOp'"
    /* Today's definition of this op has no metadata. */
    TWIN("softmax (plain)", "Softmax", "", "_MklSoftmax", "n.T");

#define NATIVE_CONV(name, op, attrs) \
    "twin " name " { n = " op "(x, w) {T = float32} where " NOT_EMPTY("x") "\n" \
    "=> n = _MklNative*(x, w) {" attrs KERNEL "} }\n"
/* The plain op also takes two sizes, but the twin's definition wants four. */
#define INPUT_GRADIENT(name, sizes, condition) \
    "twin " name " { " sizes " n = Conv2DBackpropInput(sizes, w, dy) {T = float32}\n" \
    "  where " NOT_EXPLICIT("n") condition "\n" \
    "=> n = _MklNative*(sizes, w, dy) {" CONV_ATTRS("n") KERNEL "} }\n"

static const char mkl_native[] =
    "slots none\n"
    "device 'CPU'\n"
    MERGES("_MklNativeConv2DWithBias", NOT_EMPTY("x"), "_MklNativeConv2DBackpropFilterWithBias")
    NATIVE_CONV("conv", "Conv2D", CONV_ATTRS("n"))
    INPUT_GRADIENT("conv-input-gradient", "", ", size(sizes) == 4")
    INPUT_GRADIENT("conv-input-gradient-packed", "sizes = Pack(_, _, _, _);", "")
    INPUT_GRADIENT("conv-input-gradient-shaped", "sizes = Shape|ShapeN(x, _...);",
                   ", readers(x, ['Conv2D', '_MklNativeConv2D', '_MklNativeConv2DWithBias']) > 0")
    TWIN("conv-filter-gradient", "Conv2DBackpropFilter", "where " NOT_EXPLICIT("n"), "_MklNative*", CONV_ATTRS("n"))
    NATIVE_CONV("depthwise-conv", "DepthwiseConv2dNative", WINDOW("n") ", n.explicit_paddings")
    POOL("average-pool", "", "AvgPool|AvgPoolGrad", "_MklNative*", "")
    POOL("max-pool", "", "MaxPool", "_MklNativeMaxPool", NO_WORKSPACE)
    WITH_WORKSPACE("max-pool-gradient", "_MklNativeMaxPool(x)", "MaxPoolGrad", "x, forward, dy",
                   SAME_WINDOW ", " NOT_EMPTY("x"),
                   "_MklNativeMaxPoolGrad", POOL_ATTRS)
    /* The other outputs are scratch space, which the twin lays out differently. */
    TWIN("batch-norm", "FusedBatchNorm|FusedBatchNormV2|FusedBatchNormV3",
         "where n.is_training == false, n.data_format == 'NHWC' | 'NCHW'", "_MklNative*", NORM_ATTRS);

/* ---- The node that stands for a compiled segment ---- */

#define ENGINE(precision) \
    "TRTEngineOp(function = segment_func, input_types = InT, output_types = OutT,\n" \
    "  input_shapes = input_shapes, output_shapes = output_shapes, compiled = serialized_segment)\n" \
    "{serialized_segment = '', precision_mode = '" precision "', calibration_data = '',\n" \
    "  use_calibration = false, workspace_size_bytes = 1073741824, max_cached_engines_count = 1,\n" \
    "  max_batch_size = 1, static_engine = false}\n"
static const char engine[] = ENGINE("FP32"), int8_engine[] = ENGINE("INT8");

/* clang-format on */

graft_string graft_tf_preset(void *state, graft_string name) {
    static const struct {
        const char *name, *text;
    } presets[] = {
        {"fuse", fuse},
        {"mkl", mkl},
        {"mkl-native", mkl_native},
        {"engine", engine},
        {"int8-engine", int8_engine},
    };
    (void)state;
    for (size_t i = 0; i < GRAFT_COUNT(presets); i++)
        if (graft_string_is(name, presets[i].name))
            return graft_str(presets[i].text);
    return (graft_string){0};
}
