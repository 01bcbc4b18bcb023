"""Small uses of each op that has a shape function. A case is the arguments of the op, as Python."""

import re
import struct

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_library, op_def_registry

NHWC = "strides=[1, 2, 1, 1], padding="
POOL = "ksize=[1, 3, 2, 1], strides=[1, 2, 3, 1], padding="
POOL_3D = "ksize=[1, 2, 3, 2, 1], strides=[1, 2, 1, 2, 1], padding='VALID'"
CONV_3D = "strides=[1, 2, 1, 2, 1], padding='VALID'"
KEYED = "[2, 3], c([1], 'uint64'), c([1, 2], 'uint64'), 1"
SPARSE = "c([[0, 1], [2, 0]], 'int64'), f(2), c([3, 4], 'int64')"
NORM = "f(2, 3, 4, 5), f(5), f(5), f(5), f(5)"
JPEG = "op('EncodeJpeg', c(np.ones((2, 4, 3)), 'uint8'))"
# Images of one pixel.
GIF = bytes.fromhex("474946383961 0100 0100 800000 000000ffffff 2c 00000000 0100 0100 00 02024401 00 3b")
BITMAP = struct.pack("<2sI4xIIiiHH24x4x", b"BM", 58, 54, 40, 1, 1, 1, 24)
CELL = "f(2, 4), f(2, 4), f(7, 16), f(4), f(4), f(4), f(16)"

# The result's sizes follow from the inputs'.
DECIDED = {
    """Neg Abs Sign Floor Ceil Round Rint Relu Square Sqrt Reciprocal Inv Rsqrt Exp Log Sin Cos Erf
    Sigmoid Tanh IsNan Acos Acosh Asin Asinh Atan Atanh Cosh Sinh Tan Erfc Erfinv Ndtri Expm1 Log1p
    Lgamma Digamma BesselI0 BesselI0e BesselI1 BesselI1e IsFinite IsInf Elu Selu Relu6 LeakyRelu
    Softplus Softsign Softmax LogSoftmax HSVToRGB RGBToHSV RandomShuffle FakeQuantWithMinMaxArgs
    AsString DeepCopy GuaranteeConst L2Loss SerializeTensor Diag MatrixDiag MatrixDiagPart Qr ToBool""": [
        "f(2, 3)"
    ],
    "Neg Abs Sign Relu Square Invert PopulationCount Shape Size Rank ZerosLike OnesLike": [
        "i(2, 3)",
        "i()",
        "i(0, 2)",
    ],
    """Add AddV2 Sub Mul Div FloorDiv FloorMod Mod TruncateMod TruncateDiv Minimum Maximum BitwiseAnd
    BitwiseOr BitwiseXor Less LessEqual Greater GreaterEqual Equal NotEqual SquaredDifference
    LeftShift RightShift""": [
        "i(4, 1, 3), i(5, 1)",
        "i(0, 1), i(3)",
    ],
    """RealDiv Pow Atan2 Complex DivNoNan MulNoNan Xdivy Xlogy Xlog1py Igamma Igammac Zeta Polygamma
    NextAfter""": ["f(2, 1, 3), f(4, 1)"],
    "Pow": ["i(5), c(3)"],
    """EluGrad SeluGrad ReluGrad Relu6Grad LeakyReluGrad SoftplusGrad SoftsignGrad SigmoidGrad TanhGrad
    SqrtGrad RsqrtGrad ReciprocalGrad InvGrad Cross ApproximateEqual FakeQuantWithMinMaxArgsGradient""": [
        "f(2, 3), f(2, 3)"
    ],
    "Betainc ClipByValue": ["f(2, 3), f(), f(2, 3)"],
    "ClipByValue": ["i(9), -2, 3", "i(9), 3, -2"],
    "LogicalAnd LogicalOr": ["b(2, 1), b(3)"],
    "LogicalNot": ["b(2, 3)"],
    "Angle ComplexAbs Conj Real Imag FFT FFT2D FFT3D IFFT IFFT2D IFFT3D": ["z(2, 3, 4)"],
    "RFFT": ["f(2, 9), [7]", "f(0, 9), [8]", "f(0, 0), [0]"],
    "RFFT2D": ["f(2, 5, 9), [4, 7]"],
    "RFFT3D": ["f(3, 5, 9), [2, 4, 8]"],
    "IRFFT": ["z(2, 5), [8]"],
    "IRFFT2D": ["z(2, 5, 5), [4, 7]"],
    "IRFFT3D": ["z(3, 5, 5), [2, 4, 8]"],
    "CheckNumerics CheckNumericsV2": ["f(2), message=''"],
    "Print": ["f(2), [f(1)], first_n=0"],
    "Bucketize": ["f(2, 3), boundaries=[0.5]"],
    "AddN": ["[i(2, 3), i(2, 3), i(2, 3)]"],
    "AccumulateNV2": ["[f(2), f(2)], shape=[2]"],
    "Select": ["b(2), i(2, 2), i(2, 2)", "b(), i(3), i(3)", "b(2, 3), i(2, 3), i(2, 3)"],
    "SelectV2": ["b(2), i(3, 1), i()"],
    "Cast": [
        "i(4), DstT=tf.int64",
        "i(4), DstT=tf.bool",
        "c([-1.5, 2.7]), DstT=tf.int32",
        "i(4), DstT=tf.uint8",
    ],
    "Bitcast": ["i(3), type=tf.uint8", "i(3, 2), type=tf.int64", "i(3), type=tf.float32"],
    "Cumsum Cumprod": ["i(2, 3), -1", "i(2, 3), 0, exclusive=True", "i(3), 0, reverse=True"],
    "CumulativeLogsumexp": ["f(2, 3), 1"],
    "Sum Prod Min Max Mean": [
        "i(2, 3, 2), [0, -1]",
        "i(2, 3), 1, keep_dims=True",
        "i(2, 3), c([], 'int32')",
        "i(0, 3), 0",
    ],
    "EuclideanNorm": ["f(2, 3), 1"],
    "All Any": ["b(2, 3), 0"],
    "ReduceJoin": ["s(2, 3), 0"],
    "ArgMax ArgMin": ["f(2, 3, 4), -2"],
    "MatMul SparseMatMul": ["f(2, 3), f(3, 4)", "f(3, 2), f(4, 3), transpose_a=True, transpose_b=True"],
    "_FusedMatMul": ["f(2, 3), f(3, 4), [f(4)], fused_ops=['BiasAdd']"],
    "BatchMatMul": ["f(5, 3, 2), f(5, 3, 4), adj_x=True"],
    "BatchMatMulV2": ["f(5, 1, 2, 3), f(6, 4, 3), adj_y=True"],
    "BatchMatMulV3": ["f(5, 2, 3), f(3, 4), Tout=tf.float32"],
    "Einsum": ["[f(5, 2, 3), f(3, 4)], equation='...ab,bc->...ca'"],
    "Cholesky MatrixInverse MatrixDeterminant LogMatrixDeterminant DiagPart": ["c(np.eye(3), 'float32')"],
    "MatrixSolve MatrixTriangularSolve": ["c(np.eye(3), 'float32'), f(3, 2)"],
    "Svd": ["f(5, 4, 2)", "f(2, 4), full_matrices=True", "f(4, 2), compute_uv=False"],
    "SelfAdjointEigV2": ["f(2, 3, 3)", "f(3, 3), compute_v=False"],
    "UniformCandidateSampler LogUniformCandidateSampler": [
        "c([[1, 2]], 'int64'), num_true=2, num_sampled=3, unique=True, range_max=9"
    ],
    "SparseSegmentSumGrad SparseSegmentMeanGrad SparseSegmentSqrtNGrad": ["f(2, 3), [0, 2], [0, 1], 4"],
    "Dilation2DBackpropInput Dilation2DBackpropFilter": [
        "f(1, 4, 4, 3), f(2, 2, 3), f(1, 4, 4, 3), strides=[1] * 4, rates=[1] * 4, padding='SAME'"
    ],
    "CropAndResizeGradImage": ["f(1, 2, 2, 1), f(1, 4), [0], [2, 5, 6, 1], T=tf.float32"],
    "ExtractJpegShape": [JPEG],
    "Substr": ["s(2, 3), 1, 2"],
    "UnicodeEncode": ["[65, 66], [0, 1, 2], output_encoding='UTF-8'"],
    "UnicodeTranscode": ["s(2), input_encoding='UTF-8', output_encoding='UTF-8'"],
    "Qr": ["f(4, 2), full_matrices=True"],
    "MatrixBandPart": ["f(2, 3), 0, -1"],
    "MatrixSetDiag": ["f(2, 3), f(2)"],
    "MatrixSetDiagV2 MatrixSetDiagV3": ["f(2, 3), f(2), 0"],
    "MatrixDiagV2 MatrixDiagV3": ["f(2, 3), 0, -1, -1, 0.0"],
    "MatrixDiagPartV2 MatrixDiagPartV3": ["f(2, 3, 4), 0, 0.0"],
    "ShapeN": ["[f(2, 3), f(4)], out_type=tf.int64"],
    "EnsureShape": ["i(2, 3), shape=[None, 3]"],
    "Reshape": ["i(2, 6), [3, -1]", "i(0, 6), [-1, 2]", "i(0, 6), [0, -1]", "i(1), c([], 'int32')"],
    "Squeeze": ["i(1, 2, 1)", "i(1, 2, 1), squeeze_dims=[-1]"],
    "ExpandDims": ["i(2, 3), -1", "i(), [0]"],
    "Transpose ConjugateTranspose": ["i(2, 3, 4), [2, 0, 1]"],
    "BroadcastTo": ["i(3, 1), [2, 3, 4]"],
    "BroadcastArgs BroadcastGradientArgs": [
        "[2, 1, 3], [4, 1]",
        "[1, 2], [1, 2]",
        "[1, 2], [2]",
        "[1, 1], [1]",
        "[0, 1], [1, 3]",
    ],
    "Fill": ["[2, 3], i()"],
    "Tile": ["i(2, 3), [2, 0]", "i(2, 1), [1, 3]"],
    "Pack": ["[i(2, 3), i(2, 3)], axis=-1"],
    "Unpack": ["i(2, 3), num=3, axis=-1"],
    "Range": ["7, -3, -4", "0.0, 1.0, 0.3"],
    "LinSpace": ["0.0, 1.0, 5"],
    "OneHot": ["i(2, 3), 4, 1.0, 0.0", "i(2, 3), 4, 1.0, 0.0, axis=1"],
    "Concat": ["1, [i(2, 3), i(2, 0), i(2, 1)]"],
    "ConcatV2": ["[i(2, 3), i(1, 3)], -2"],
    "ConcatOffset": ["1, [c([2, 3]), c([2, 4])]"],
    "Pad": ["i(2, 3), [[1, 0], [2, 1]]"],
    "PadV2": ["i(2), [[1, 2]], 7"],
    "MirrorPad": ["i(2, 3), [[1, 0], [2, 1]], mode='REFLECT'"],
    "Slice": ["i(4, 3), [1, 1], [2, -1]"],
    "StridedSlice": [
        "i(4, 3, 5), [0, -1, 0, 3], [0, 0, 0, 0], [1, 1, 1, -2], new_axis_mask=1, "
        "shrink_axis_mask=2, ellipsis_mask=4, end_mask=8"
    ],
    "StridedSliceGrad": ["[4], [1], [3], [1], f(2)"],
    "TensorStridedSliceUpdate": ["f(4), [1], [3], [1], f(2)"],
    "Reverse": ["i(2, 3), [True, False]"],
    "ReverseV2": ["i(2, 3), [-1]", "i(0, 3), [0]"],
    "ReverseSequence": ["f(2, 3), [1, 2], seq_dim=1"],
    "Roll": ["i(2, 3), 1, 1"],
    "Split": ["-1, i(2, 6), num_split=3"],
    "SplitV": ["i(2, 6), c([1, -1, 2], 'int64'), 1, num_split=3"],
    "Gather": ["i(4, 3), [[3, 0]]"],
    "GatherV2": [
        "i(2, 4), [3, 0], -1",
        "i(2, 3, 4), [[1], [0]], 2, batch_dims=1",
        "i(2, 3), [[1], [0]], 1, batch_dims=-1",
    ],
    "GatherNd": ["i(2, 3, 4), [[1, 2]]"],
    "ScatterNd": ["[[1]], f(1, 3), [4, 3]"],
    "TensorScatterUpdate TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin": [
        "i(4, 3), [[1]], i(1, 3)"
    ],
    "InplaceUpdate InplaceAdd InplaceSub": ["f(4, 3), [1], f(1, 3)"],
    "InvertPermutation": ["[2, 0, 1]"],
    "UnravelIndex": ["[1, 5, 2], [2, 3]", "4, [2, 3]"],
    "DynamicStitch": ["[c([0, 1, 2]), c(1)], [i(3, 2), i(2)]"],
    "TopKV2": ["f(2, 5), 3"],
    "NthElement": ["f(2, 5), 3"],
    "InTopK": ["f(2, 5), [1, 0], k=2"],
    "InTopKV2": ["f(2, 5), [1, 0], 2"],
    "LowerBound UpperBound": ["f(2, 5), f(2, 3)"],
    "HistogramFixedWidth": ["f(2, 3), [0.0, 1.0], 4"],
    "Bincount": ["[1, 1], 4, f(0)"],
    "DenseBincount": ["[1, 1], 4, f(0)", "[[1, 1]], 4, f(0)"],
    "UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd": [
        "f(1, 2, 3), [[0, 2]], 4"
    ],
    "SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments": [
        "f(3, 2), [0, 2], [0, 1], 4"
    ],
    "Conv2D DepthwiseConv2dNative": [
        f"f(2, 7, 6, 3), f(3, 2, 3, 4), strides=[1, 2, 2, 1], padding={padding}"
        for padding in ("'SAME'", "'VALID'", "'EXPLICIT', explicit_paddings=[0, 0, 1, 2, 3, 0, 0, 0]")
    ],
    "Conv2D": [f"f(2, 7, 6, 6), f(3, 2, 3, 4), {NHWC}'VALID', dilations=[1, 1, 3, 1]"],
    "Conv": [f"f(2, 7, 6, 3), f(3, 2, 3, 4), {NHWC}'VALID'"],
    "_FusedConv2D": [
        f"f(2, 7, 6, 3), f(3, 2, 3, 4), [f(4)], [], num_args=1, fused_ops=['BiasAdd'], {NHWC}'SAME'"
    ],
    "Conv3D": [f"f(1, 5, 4, 6, 2), f(2, 2, 3, 2, 3), {CONV_3D}"],
    "Conv2DBackpropInput": [
        f"{sizes}, f(3, 2, 3, 4), f(2, 4, 6, 4), {NHWC}'SAME'" for sizes in ([2, 7, 6, 3], [7, 6])
    ],
    "Conv2DBackpropFilter": [f"f(2, 7, 6, 3), [3, 2, 3, 4], f(2, 4, 6, 4), {NHWC}'SAME'"],
    "DepthwiseConv2dNativeBackpropInput": [
        "[2, 4, 4, 3], f(2, 2, 3, 2), f(2, 4, 4, 6), strides=[1] * 4, padding='SAME'"
    ],
    "DepthwiseConv2dNativeBackpropFilter": [
        "f(2, 4, 4, 3), [2, 2, 3, 2], f(2, 4, 4, 6), strides=[1] * 4, padding='SAME'"
    ],
    "Conv3DBackpropInputV2": [f"[1, 5, 4, 6, 2], f(2, 2, 3, 2, 3), f(1, 2, 3, 2, 3), {CONV_3D}"],
    "Conv3DBackpropFilterV2": [f"f(1, 5, 4, 6, 2), [2, 2, 3, 2, 3], f(1, 2, 3, 2, 3), {CONV_3D}"],
    "MaxPool AvgPool MaxPoolWithArgmax": [f"f(2, 7, 8, 3), {POOL}'SAME'", f"f(2, 7, 8, 3), {POOL}'VALID'"],
    "MaxPool": ["f(2, 3, 3, 6), ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding='VALID'"],
    "MaxPoolV2": ["f(2, 7, 8, 3), [1, 3, 2, 1], [1, 2, 3, 1], padding='VALID'"],
    "MaxPool3D AvgPool3D": [f"f(1, 5, 4, 6, 2), {POOL_3D}"],
    "MaxPoolGrad": [f"f(2, 7, 8, 3), f(2, 3, 3, 3), f(2, 3, 3, 3), {POOL}'VALID'"],
    "MaxPoolGradV2": [
        "f(2, 7, 8, 3), f(2, 3, 3, 3), f(2, 3, 3, 3), [1, 3, 2, 1], [1, 2, 3, 1], padding='VALID'"
    ],
    "MaxPoolGradWithArgmax": [f"f(1, 3, 2, 1), f(1, 1, 1, 1), c([[[[0]]]], 'int64'), {POOL}'VALID'"],
    "AvgPoolGrad": [f"[2, 7, 8, 3], f(2, 3, 3, 3), {POOL}'VALID'"],
    "MaxPool3DGrad": [f"f(1, 5, 4, 6, 2), f(1, 2, 2, 3, 2), f(1, 2, 2, 3, 2), {POOL_3D}"],
    "AvgPool3DGrad": [f"[1, 5, 4, 6, 2], f(1, 2, 2, 3, 2), {POOL_3D}"],
    "Dilation2D": [f"f(2, 7, 8, 3), f(2, 3, 3), rates=[1, 1, 2, 1], {NHWC}'VALID'"],
    "ExtractImagePatches": [f"f(2, 7, 8, 3), ksizes=[1, 2, 3, 1], rates=[1, 1, 2, 1], {NHWC}'VALID'"],
    "ExtractVolumePatches": [f"f(1, 5, 4, 6, 2), ksizes=[1, 2, 3, 2, 1], {CONV_3D}"],
    "BiasAdd BiasAddV1": ["i(2, 3), i(3)"],
    "BiasAdd": ["f(2, 3, 4, 5), f(3), data_format='NCHW'"],
    "BiasAddGrad": ["f(2, 3, 4)", "f(2, 3, 4, 5), data_format='NCHW'"],
    "LRN": ["f(1, 2, 3, 4)"],
    "LRNGrad": ["f(1, 2, 3, 4), f(1, 2, 3, 4), f(1, 2, 3, 4)"],
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3": [
        NORM,
        f"{NORM}, is_training=False",
        "f(2, 3, 4, 5), f(3), f(3), f(0), f(0), data_format='NCHW'",
    ],
    "FusedBatchNormGrad FusedBatchNormGradV2": ["f(2, 3, 4, 5), f(2, 3, 4, 5), f(5), f(5), f(5)"],
    "FusedBatchNormGradV3": [f"f(2, 3, 4, 5), {NORM}"],
    "SpaceToDepth DepthToSpace": ["f(1, 4, 6, 8), block_size=2"],
    "SpaceToBatch BatchToSpace": ["f(4, 3, 6, 2), [[1, 0], [2, 2]], block_size=2"],
    "SpaceToBatchND BatchToSpaceND": ["f(6, 5, 4, 2), [3, 2], [[1, 0], [2, 2]]", "f(2, 3, 4), [2], [[0, 1]]"],
    "SoftmaxCrossEntropyWithLogits": ["f(2, 3), f(2, 3)", "f(1, 3), f(2, 3)"],
    "SparseSoftmaxCrossEntropyWithLogits": ["f(2, 3), [0, 2]"],
    "CTCLoss": ["f(4, 1, 3), c([[0, 0]], 'int64'), [1], [4]"],
    "LSTMBlockCell": [f"f(2, 3), {CELL}"],
    "BlockLSTM BlockLSTMV2": [f"c(4, 'int64'), f(5, 2, 3), {CELL}"],
    "GRUBlockCell": ["f(2, 3), f(2, 4), f(7, 8), f(7, 4), f(8), f(4)"],
    "ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor ResizeNearestNeighborGrad": [
        "f(2, 3, 4, 1), [5, 6]"
    ],
    "ResizeBilinearGrad ResizeBicubicGrad": ["f(2, 3, 4, 1), f(2, 5, 6, 1)"],
    "ScaleAndTranslate": ["f(2, 3, 4, 1), [5, 6], f(2), f(2)"],
    "ExtractGlimpseV2": ["f(2, 3, 4, 1), [5, 6], f(2, 2)"],
    "ImageProjectiveTransformV2": ["f(2, 3, 4, 1), f(1, 8), [5, 6], interpolation='NEAREST'"],
    "ImageProjectiveTransformV3": ["f(2, 3, 4, 1), f(1, 8), [5, 6], 0.0, interpolation='NEAREST'"],
    "CropAndResize": ["f(2, 3, 4, 1), f(3, 4), [0, 1, 0], [5, 6]"],
    "AdjustContrastv2 AdjustHue AdjustSaturation": ["f(2, 4, 3), 0.5"],
    "DrawBoundingBoxes": ["f(1, 4, 4, 3), f(1, 2, 4)"],
    "DrawBoundingBoxesV2": ["f(1, 4, 4, 3), f(1, 2, 4), f(1, 4)"],
    "SampleDistortedBoundingBoxV2": ["[9, 9, 3], [[[0.1, 0.1, 0.8, 0.8]]], 0.1"],
    "StatelessSampleDistortedBoundingBox": ["[9, 9, 3], [[[0.1, 0.1, 0.8, 0.8]]], 0.1, [1, 2]"],
    "NonMaxSuppressionV4": ["f(5, 4), f(5), 7, 0.5, 0.0, pad_to_max_output_size=True"],
    "CombinedNonMaxSuppression": ["f(2, 5, 1, 4), f(2, 5, 3), 2, 9, 0.5, 0.0"],
    "EncodeJpeg EncodePng": ["c(np.ones((2, 4, 3)), 'uint8')"],
    "EncodeWav": ["f(9, 2), 8000"],
    "DecodeWav": ["op('EncodeWav', f(9, 2), 8000), desired_samples=20, desired_channels=1"],
    "AudioSpectrogram": ["f(50, 2), window_size=12, stride=5", "f(12, 1), window_size=8, stride=5"],
    "Mfcc": ["f(2, 3, 257), 16000, dct_coefficient_count=7"],
    "RandomUniform RandomStandardNormal TruncatedNormal Empty": ["[2, 3], dtype=tf.float32"],
    "RandomUniformInt": ["[2, 3], 0, 5"],
    "ParameterizedTruncatedNormal": ["[2, 3], 0.0, 1.0, -1.0, 1.0"],
    "RandomGamma RandomPoissonV2": ["[2, 3], f(4)"],
    "Multinomial": ["f(2, 3), 4"],
    "StatelessMultinomial": ["f(2, 3), 4, [1, 2]"],
    "StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal": ["[2, 3], [1, 2]"],
    """StatelessRandomUniformV2 StatelessRandomNormalV2 StatelessTruncatedNormalV2
    StatelessRandomUniformFullIntV2 StatelessShuffle""": [KEYED],
    "StatelessRandomUniformInt": ["[2, 3], [1, 2], 0, 5"],
    "StatelessRandomUniformIntV2": [f"{KEYED}, 0, 5"],
    "StatelessRandomGammaV3": [f"{KEYED}, f(3)"],
    "StatelessRandomBinomial": ["[2, 3], [1, 2], 5.0, 0.5"],
    "StatelessRandomGetKeyCounter": ["[1, 2]"],
    "StatelessRandomGetAlg Timestamp": [""],
    "RngReadAndSkip": ["handle(c([1, 2, 3], 'int64')), 1, c(1, 'uint64')"],
    "QuantizeV2": [
        "f(2, 3), 0.0, 1.0, T=tf.quint8",
        "f(2, 3), [0.0] * 3, [1.0] * 3, T=tf.qint8, axis=1, mode='SCALED'",
    ],
    "Dequantize QuantizedRelu QuantizedRelu6 QuantizedInstanceNorm": ["q(1, 2, 3, 4), 0.0, 1.0"],
    "QuantizedAdd QuantizedMul": ["q(2, 3), q(3), 0.0, 1.0, 0.0, 1.0"],
    "QuantizedBiasAdd": ["q(2, 3), q(3), 0.0, 1.0, 0.0, 1.0, out_type=tf.qint32"],
    "QuantizedMatMul": ["q(2, 3), q(4, 3), 0.0, 1.0, 0.0, 1.0, transpose_b=True"],
    "QuantizedConv2D": [
        "q(1, 5, 6, 3), q(2, 2, 3, 4), 0.0, 1.0, 0.0, 1.0, strides=[1, 2, 2, 1], padding='SAME'"
    ],
    "QuantizedAvgPool QuantizedMaxPool": [f"q(2, 7, 8, 3), 0.0, 1.0, {POOL}'VALID'"],
    "QuantizedConcat": ["1, [q(2, 3), q(2, 1)], [0.0, 0.0], [1.0, 1.0]"],
    "QuantizedReshape": ["q(2, 3), [-1], 0.0, 1.0"],
    "QuantizedResizeBilinear": ["q(1, 2, 3, 1), [4, 5], 0.0, 1.0"],
    "RequantizationRange": ["q(2, 3, to=tf.qint32), 0.0, 1.0"],
    "QuantizeDownAndShrinkRange": ["q(2, 3, to=tf.qint32), 0.0, 1.0, out_type=tf.quint8"],
    "Requantize": ["q(2, 3, to=tf.qint32), 0.0, 1.0, 0.0, 1.0, out_type=tf.quint8"],
    "FakeQuantWithMinMaxVars QuantizeAndDequantizeV2 QuantizeAndDequantizeV4": ["f(2, 3), 0.0, 1.0"],
    "QuantizeAndDequantizeV3": ["f(2, 3), 0.0, 1.0, 8"],
    "FakeQuantWithMinMaxVarsPerChannel": ["f(2, 3), [0.0] * 3, [1.0] * 3"],
    "FakeQuantWithMinMaxVarsGradient": ["f(2, 3), f(2, 3), 0.0, 1.0"],
    "FakeQuantWithMinMaxVarsPerChannelGradient": ["f(2, 3), f(2, 3), [0.0] * 3, [1.0] * 3"],
    "StringToNumber StringLength StringLower StringUpper StringStrip EncodeBase64 DecodeBase64": ["s(2, 3)"],
    "StringToHashBucket StringToHashBucketFast": ["s(2, 3), num_buckets=5"],
    "StringToHashBucketStrong": ["s(2), num_buckets=5, key=[1, 2]"],
    "RegexReplace": ["s(2), '1', '2'"],
    "StaticRegexReplace": ["s(2), pattern='1', rewrite='2'"],
    "RegexFullMatch": ["s(2), '1'"],
    "StaticRegexFullMatch": ["s(2), pattern='1'"],
    "StringJoin": ["[s(), s(2, 3)]"],
    "StringFormat": ["[f(2)]"],
    "DecodeCSV": ["s(3), [c([0])]"],
    "ShardedFilename": ["'a', 0, 1"],
    "ReadFile": ["__file__"],
    "ScalarSummary HistogramSummary": ["'a', f()"],
    "MergeSummary": ["[op('ScalarSummary', 'a', f())]"],
    "OptionalHasValue": ["op('OptionalFromValue', [f(2)])", "op('OptionalNone')"],
    "SparseToDense": ["[[0, 1]], [3, 4], f(1), 0.0"],
    "SparseReshape": ["c([[0, 1]], 'int64'), c([3, 4], 'int64'), c([2, -1, 2], 'int64')"],
    "SparseReorder SparseSoftmax": [SPARSE],
    "SparseDenseCwiseMul SparseTensorDenseAdd": [f"{SPARSE}, f(3, 4)"],
    "SparseTensorDenseMatMul": [f"{SPARSE}, f(4, 5)", f"{SPARSE}, f(5, 3), adjoint_a=True, adjoint_b=True"],
    "RefIdentity IsVariableInitialized": ["ref(2, 3)"],
    "AssignAdd AssignSub": ["ref(2, 3), f(2, 3)"],
    "ScatterUpdate ScatterAdd ScatterSub": ["ref(2, 3), [1], f(1, 3)"],
    "ScatterNdUpdate ScatterNdAdd": ["ref(2, 3), [[1]], f(1, 3)"],
    "ApplyGradientDescent": ["ref(2), 0.1, f(2)"],
    "ApplyAdagrad": ["ref(2), ref(2), 0.1, f(2)"],
    "ApplyMomentum": ["ref(2), ref(2), 0.1, f(2), 0.1"],
    "ApplyAdam": ["ref(2), ref(2), ref(2), *[0.1] * 6, f(2)"],
    "ApplyAdadelta": ["ref(2), ref(2), ref(2), *[0.1] * 3, f(2)"],
    "ApplyRMSProp": ["ref(2), ref(2), ref(2), *[0.1] * 4, f(2)"],
    "ApplyFtrl": ["ref(2), ref(2), ref(2), f(2), 0.1, 0.1, 0.1, -0.5"],
    "SparseApplyAdagrad": ["ref(2), ref(2), 0.1, f(1), [1]"],
    "SparseApplyFtrl": ["ref(2), ref(2), ref(2), f(1), [1], 0.1, 0.1, 0.1, -0.5"],
    "Assign": ["op('Variable', shape=[], dtype=tf.float32), f()"],
    "ReadVariableOp": ["handle(f(2, 3)), dtype=tf.float32"],
    "VariableShape VarIsInitializedOp": ["handle(f(2, 3))"],
    "ResourceGather": [
        "handle(f(2, 3, 4)), [[1], [0]], dtype=tf.float32, batch_dims=1",
        "handle(f(2, 3)), [1], dtype=tf.float32",
    ],
    "ResourceGatherNd": ["handle(f(2, 3)), [[1]], dtype=tf.float32"],
    "TensorListStack": [
        f"{items}, -1, element_dtype=tf.float32"
        for items in (
            "rows(2, 3)",
            "op('TensorListPushBack', op('EmptyTensorList', -1, -1, element_dtype=tf.float32), f(2))",
            "op('TensorListSetItem', op('TensorListReserve', -1, 3, element_dtype=tf.float32), 1, f(2))",
            "op('TensorListReserve', [2, 4], 3, element_dtype=tf.float32)",
            "op('TensorListResize', rows(2, 3), 4)",
        )
    ],
    "TensorListGetItem": [
        f"{items}, 0, -1, element_dtype=tf.float32"
        for items in (
            "op('TensorListScatter', f(2, 3), [1, 0], -1)",
            "op('TensorListScatterV2', f(2, 3), [1, 0], -1, 4)",
            "op('TensorListScatterIntoExistingList', rows(2, 3), f(1, 3), [3])",
        )
    ],
    "TensorListGather": ["rows(2, 3), [1, 1, 0], -1, element_dtype=tf.float32"],
    "TensorListLength": ["op('TensorListPopBack', rows(2, 3), -1, element_dtype=tf.float32)[0]"],
    "TensorArrayReadV3": [
        "(a := array(2))[0], 1, op('TensorArrayWriteV3', a[0], 1, f(3), a[1]), dtype=tf.float32"
    ],
    "TensorArrayGatherV3": [
        "(a := array(2))[0], [1], op('TensorArrayScatterV3', a[0], [0, 1], f(2, 3), a[1]), dtype=tf.float32"
    ],
    "TensorArraySizeV3": ["*array(2)"],
    "TensorArrayGradV3": ["*array(2), source='g'"],
    "StackPushV2": ["op('StackV2', 2, elem_type=tf.float32), f(2)"],
    "QueueDequeueV2": ["queue('FIFOQueueV2'), component_types=[tf.float32, tf.float32]"],
    "QueueDequeueManyV2": ["queue('RandomShuffleQueueV2'), 1, component_types=[tf.float32, tf.float32]"],
    "QueueSizeV2": ["queue('PaddingFIFOQueueV2')"],
    "LookupTableFindV2": [
        "table('MutableHashTableV2'), s(2, 3), 0.0",
        "table('MutableHashTableOfTensorsV2', value_shape=[4]), s(2), f(4)",
    ],
    "LookupTableSizeV2": ["table('HashTableV2')"],
    "IteratorGetNext IteratorGetNextSync": ["iterator(), output_types=[tf.float32], output_shapes=[[3]]"],
}

FEATURES = "sparse_types=[tf.int64], dense_shapes=[[2]]"
RAGGED = f"{FEATURES}, num_sparse=1, ragged_value_types=[tf.float32], ragged_split_types=[tf.int64]"

# Only the rank does.
RANKED = {
    "Where": ["b(2, 3)"],
    "Unique UniqueWithCounts": ["i(9)"],
    "ListDiff": ["i(9), i(2)"],
    "RaggedTensorToTensor": [
        "-1, f(3, 2), 0.0, [c([0, 1, 3])], row_partition_types=['ROW_SPLITS']",
        "[-1, 5], f(3), 0.0, [c(2), c([0, 1, 1])], row_partition_types=['FIRST_DIM_SIZE', 'VALUE_ROWIDS']",
    ],
    "ComputeAccidentalHits": ["c([[1, 2]], 'int64'), c([2, 3], 'int64'), num_true=2"],
    "MatchingFiles": ["__file__"],
    "UnicodeDecode": ["s(2), input_encoding='UTF-8'"],
    "DecodeAndCropJpeg": [f"{JPEG}, [0, 1, 2, 2], channels=3"],
    "DecodeImage": [f"{JPEG}, expand_animations=False"],
    "DecodePaddedRaw": ["s(2), 8, out_type=tf.int32"],
    "SparseAdd": [f"{SPARSE}, {SPARSE}, 0.0"],
    "StringNGrams": [
        "s(3), [0, 3], separator='', ngram_widths=[2], left_pad='', right_pad='', pad_width=0, "
        "preserve_short_sequences=False"
    ],
    "DecodeGif": [repr(GIF)],
    "DecodeBmp": [repr(BITMAP)],
    "DynamicPartition": ["f(3, 2), [0, 1, 0], num_partitions=2"],
    "RaggedRange": ["[0, 1], [3, 2], 1"],
    "SegmentSum SegmentMean SegmentMax SegmentMin SegmentProd": ["f(3, 2), [0, 0, 4]"],
    "SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN": ["f(3, 2), [0, 2], [0, 4]"],
    "SparseFillEmptyRows": [f"{SPARSE}, 0.0"],
    "SparseSlice": [f"{SPARSE}, [0, 0], [2, 2]"],
    "SparseCross": [
        "[], [], [], [s(2, 1), s(2, 2)], hashed_output=False, num_buckets=0, hash_key=0, "
        "out_type=tf.string, internal_type=tf.string"
    ],
    "StringSplit StringSplitV2": ["s(3), '2'"],
    "DecodeRaw": ["s(3), out_type=tf.uint8"],
    "NonMaxSuppressionV2": ["f(5, 4), f(5), 3, 0.5"],
    "NonMaxSuppressionV3 NonMaxSuppressionV4": ["f(5, 4), f(5), 7, 0.5, 0.0"],
    "NonMaxSuppressionV5": ["f(5, 4), f(5), 7, 0.5, 0.0, 0.0"],
    "CombinedNonMaxSuppression": ["f(2, 5, 1, 4), f(2, 5, 3), 2, 9, 0.5, 0.0, pad_per_class=True"],
    "DecodeJpeg DecodePng": [
        f"op('EncodePng', c(np.ones((2, 4, 3)), 'uint8')), channels={count}" for count in (0, 1)
    ],
    "DecodeWav": ["op('EncodeWav', f(9, 2), 8000)"],
    "CTCGreedyDecoder": ["f(4, 2, 3), [4, 2]"],
    "ParseExample": [f"['', '', ''], c([], 'string'), ['a'], ['b'], [f(2)], {FEATURES}"],
    "ParseExampleV2": [
        f"{records}, c([], 'string'), ['a'], ['b'], ['c'], [f(2)], {RAGGED}"
        for records in ("''", ["", "", ""])
    ],
    "ParseSingleExample": [f"'', [f(2)], num_sparse=1, sparse_keys=['a'], dense_keys=['b'], {FEATURES}"],
    "QueueDequeueUpToV2": ["queue('FIFOQueueV2'), 1, component_types=[tf.float32, tf.float32]"],
    "TensorListConcatV2": ["rows(2, 3, 4), -1, c([], 'int64'), element_dtype=tf.float32"],
    "TensorArrayConcatV3": [
        "(a := array(2))[0], op('TensorArraySplitV3', a[0], f(3, 4), [1, 2], a[1]), dtype=tf.float32"
    ],
}


def cases(table: dict[str, list[str]]) -> list[tuple[str, str]]:
    return [(name, text) for names, texts in table.items() for name in names.split() for text in texts]


def op(op_type: str, *inputs, **attrs):
    definition = op_def_registry.get(op_type)
    names = [argument.name for argument in definition.input_arg]
    implied = {
        name for arg in definition.input_arg for name in (arg.type_attr, arg.number_attr, arg.type_list_attr)
    }
    attrs = {
        attr.name: None for attr in definition.attr if attr.name not in implied
    } | attrs  # None is the default.
    return op_def_library.apply_op(
        op_type, op_type.lstrip("_"), **dict(zip(names, inputs, strict=True)), **attrs
    )


class CaseBuilder:
    """Its tensors are constants, or placeholders with "static" or "open" sizes."""

    def __init__(self, kind: str) -> None:
        self.kind, self.feeds, self.rng = kind, {}, np.random.default_rng(0)

    def build(self, name: str, text: str) -> tf.Operation:
        scope = {key: getattr(self, key) for key in dir(self) if re.fullmatch("[a-z]+", key)}
        eval(
            f"op('{name}', {text})",
            scope | {"op": op, "tf": tf, "np": np, "c": tf.constant, "__file__": __file__},
        )
        return tf.compat.v1.get_default_graph().get_operations()[-1]

    def tensor(self, value: np.ndarray) -> tf.Tensor:
        if self.kind == "constant":
            return tf.constant(value)
        shape = value.shape if self.kind == "static" else [None] * value.ndim
        placeholder = tf.compat.v1.placeholder(value.dtype, shape)
        self.feeds[placeholder] = value
        return placeholder

    def f(self, *shape):
        return self.tensor(np.asarray(self.rng.uniform(0.1, 0.9, shape), np.float32))

    def i(self, *shape):
        return self.tensor(np.asarray(self.rng.choice([-7, -3, -2, -1, 1, 2, 4, 5], shape), np.int32))

    def b(self, *shape):
        return self.tensor(np.asarray(self.rng.random(shape) < 0.5))

    def z(self, *shape):
        return self.tensor(np.ones(shape, np.complex64))

    def s(self, *shape):
        return self.tensor(np.full(shape, b"1234", object))

    def q(self, *shape, to=tf.quint8):
        return op("QuantizeV2", self.f(*shape), 0.0, 1.0, T=to)[0]

    def ref(self, *shape):
        return op("Assign", op("VariableV2", shape=shape, dtype=tf.float32), self.f(*shape))

    def after(self, effect, handle):
        with tf.control_dependencies([effect]):
            return tf.identity(handle)

    def handle(self, value):
        name = tf.compat.v1.get_default_graph().unique_name("shared")
        handle = op("VarHandleOp", dtype=value.dtype, shape=value.shape, shared_name=name)
        return self.after(op("AssignVariableOp", handle, value), handle)

    def rows(self, *shape):
        return op("TensorListFromTensor", self.f(*shape), -1)

    def array(self, size):
        return op("TensorArrayV3", size, dtype=tf.float32)

    def queue(self, name):
        handle = op(name, component_types=[tf.float32] * 2, shapes=[[2], [3, 4]])
        return self.after(op("QueueEnqueueV2", handle, [self.f(2), self.f(3, 4)]), handle)

    def table(self, name, **attrs):
        return op(name, key_dtype=tf.string, value_dtype=tf.float32, **attrs)

    def iterator(self):
        kinds = {"output_types": [tf.float32], "output_shapes": [[3]]}
        handle = op("AnonymousIterator", **kinds)
        rows = op("TensorSliceDataset", [self.f(2, 3)], output_shapes=[[3]])
        return self.after(op("MakeIterator", rows, handle), handle)
