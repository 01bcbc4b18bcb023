/** Element types, shapes, tensors and attribute values, the same for every format. */
#ifndef GRAFT_ATTR_H
#define GRAFT_ATTR_H

#include "graft/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/** One of the values below, possibly with GRAFT_TYPE_REF added. */
typedef uint32_t graft_type;

enum {
    GRAFT_TYPE_UNKNOWN = 0,
    GRAFT_TYPE_FLOAT32,
    GRAFT_TYPE_FLOAT64,
    GRAFT_TYPE_FLOAT16,
    GRAFT_TYPE_BFLOAT16,
    GRAFT_TYPE_INT8,
    GRAFT_TYPE_INT16,
    GRAFT_TYPE_INT32,
    GRAFT_TYPE_INT64,
    GRAFT_TYPE_UINT8,
    GRAFT_TYPE_UINT16,
    GRAFT_TYPE_UINT32,
    GRAFT_TYPE_UINT64,
    GRAFT_TYPE_BOOL,
    GRAFT_TYPE_STRING,
    GRAFT_TYPE_COMPLEX64,
    GRAFT_TYPE_COMPLEX128,
    GRAFT_TYPE_QINT8,
    GRAFT_TYPE_QUINT8,
    GRAFT_TYPE_QINT16,
    GRAFT_TYPE_QUINT16,
    GRAFT_TYPE_QINT32,
    GRAFT_TYPE_FLOAT8_E4M3FN,
    GRAFT_TYPE_FLOAT8_E4M3FNUZ,
    GRAFT_TYPE_FLOAT8_E4M3B11FNUZ,
    GRAFT_TYPE_FLOAT8_E5M2,
    GRAFT_TYPE_FLOAT8_E5M2FNUZ,
    GRAFT_TYPE_FLOAT8_E8M0,
    GRAFT_TYPE_FLOAT4_E2M1,
    GRAFT_TYPE_INT4,
    GRAFT_TYPE_UINT4,
    GRAFT_TYPE_INT2,
    GRAFT_TYPE_UINT2,
    GRAFT_TYPE_RESOURCE,
    GRAFT_TYPE_VARIANT,
    GRAFT_TYPE_SEQUENCE,
    GRAFT_TYPE_MAP,
    GRAFT_TYPE_OPTIONAL,
    GRAFT_TYPE_FLOAT6_E2M3,
    GRAFT_TYPE_FLOAT6_E3M2,
    GRAFT_TYPE_COUNT,
    GRAFT_TYPE_REF = 0x100 /**< The port hands out mutable storage rather than a value. */
};

/** "float32", "int64" and so on, ignoring GRAFT_TYPE_REF. */
GRAFT_API const char *graft_type_name(graft_type type);
/** GRAFT_TYPE_UNKNOWN if no type has this name. */
GRAFT_API graft_type graft_type_from_name(graft_string name);
/** The size of one element; 0 if it has no fixed size. */
GRAFT_API unsigned graft_type_bits(graft_type type);

/** An unknown rank or dimension is -1. */
typedef struct graft_shape {
    int64_t rank;
    const int64_t *dims;
} graft_shape;

/** -1 if it is unknown or too large to count. */
GRAFT_API int64_t graft_shape_elements(graft_shape shape);

typedef struct graft_tensor {
    graft_type type;
    graft_shape shape;
    /** Little-endian elements, not aligned. Weights are spans of the model file, not copies. A tensor
     *  may store fewer elements than its shape has: the last one then repeats, and none means zeros. */
    graft_string data;
    const graft_string *strings; /**< The elements of a string tensor. */
    size_t string_count;
    graft_string location; /**< If not empty, the data is in this file, relative to the model's folder. */
    uint64_t offset, length;
} graft_tensor;

typedef enum graft_attr_kind {
    GRAFT_ATTR_NONE = 0, /**< Absent, or a list with no items to tell its kind by. */
    GRAFT_ATTR_INT,
    GRAFT_ATTR_BOOL, /**< In `ints`. */
    GRAFT_ATTR_FLOAT,
    GRAFT_ATTR_STRING,
    GRAFT_ATTR_TYPE,
    GRAFT_ATTR_SHAPE,
    GRAFT_ATTR_TENSOR,
    GRAFT_ATTR_FUNCTION,  /**< A function's name, in `strings`. */
    GRAFT_ATTR_REFERENCE, /**< The name of an attribute of the enclosing function's call, in `strings`. */
    GRAFT_ATTR_OPAQUE     /**< Known only by `encoded`. */
} graft_attr_kind;

/** A single value is an array of one. */
typedef struct graft_attr {
    graft_string name;
    graft_attr_kind kind;
    bool is_list;
    size_t count;
    union {
        const void *items;
        const int64_t *ints;
        const float *floats;
        const graft_string *strings;
        const graft_type *types;
        const graft_shape *shapes;
        const graft_tensor *tensors;
    } as;
    /** The value in the file's own encoding, which can hold more than the fields above. If it is set,
     *  it is what gets saved, so an attribute read from one node can be given to another with no loss.
     *  Clear it when you change the value. */
    graft_string encoded;
} graft_attr;

/** Both point at `values`; they do not copy. */
GRAFT_API graft_attr graft_attr_of(const char *name, graft_attr_kind kind, const void *value);
GRAFT_API graft_attr graft_attr_list_of(const char *name, graft_attr_kind kind, const void *values,
                                        size_t count);

/** Compares values, not names. Floats compare by their bits. */
GRAFT_API bool graft_attr_equal(const graft_attr *a, const graft_attr *b);

#ifdef __cplusplus
}
#endif
#endif
