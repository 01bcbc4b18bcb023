/* A compiled segment, as ../compile.cpp and the provider write it, in the machine's byte order:
 *
 *   a header, then each step, then the slot of each output as a uint32_t
 *
 * Every tensor is float32 and has a slot: first the inputs, and then the result of each step. A WEIGHT step
 * is followed by its rank and its sizes, each as an int32_t, and then by its elements. */
#ifndef EXAMPLE_BLOB_H
#define EXAMPLE_BLOB_H

#include <stdint.h>

/* The `source` of the EPContext nodes that hold such blobs. */
#define BLOB_SOURCE "GraftExample"
#define BLOB_MAGIC 0x31584547u
#define NO_SLOT UINT32_MAX

enum { ADD, SUB, MUL, DIV, NEG, RELU, SIGMOID, SQRT, TANH, MATMUL, CONV, WEIGHT };
/* The ONNX ops of the first codes, which work element by element. A unary one has its operand twice. */
static const char *const elementwise_ops[] = {"Add",  "Sub",     "Mul",  "Div", "Neg",
                                              "Relu", "Sigmoid", "Sqrt", "Tanh"};
enum { ELEMENTWISE_COUNT = MATMUL };
enum { GIVEN_PADS, SAME_UPPER, SAME_LOWER };

typedef struct blob_header {
    uint32_t magic, input_count, step_count, output_count;
} blob_header;

/* How a convolution slides along one axis. */
typedef struct blob_window {
    int32_t stride, dilation, pad_before, pad_after;
} blob_window;

typedef struct blob_step {
    uint32_t code;
    uint32_t a, b;         /* Slots. */
    uint32_t transposes_b; /* Of a MATMUL. */
    /* Of a CONV: */
    uint32_t bias; /* A slot, or NO_SLOT. */
    int32_t groups, padding;
    blob_window rows, columns;
} blob_step;

#endif
