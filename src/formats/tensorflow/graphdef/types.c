#include "formats/tensorflow/graphdef/graphdef.h"

/* By DataType. A ref is its type's number plus 100. */
static const uint8_t types[] = {
    GRAFT_TYPE_UNKNOWN,
    GRAFT_TYPE_FLOAT32,
    GRAFT_TYPE_FLOAT64,
    GRAFT_TYPE_INT32,
    GRAFT_TYPE_UINT8,
    GRAFT_TYPE_INT16,
    GRAFT_TYPE_INT8,
    GRAFT_TYPE_STRING,
    GRAFT_TYPE_COMPLEX64,
    GRAFT_TYPE_INT64,
    GRAFT_TYPE_BOOL,
    GRAFT_TYPE_QINT8,
    GRAFT_TYPE_QUINT8,
    GRAFT_TYPE_QINT32,
    GRAFT_TYPE_BFLOAT16,
    GRAFT_TYPE_QINT16,
    GRAFT_TYPE_QUINT16,
    GRAFT_TYPE_UINT16,
    GRAFT_TYPE_COMPLEX128,
    GRAFT_TYPE_FLOAT16,
    GRAFT_TYPE_RESOURCE,
    GRAFT_TYPE_VARIANT,
    GRAFT_TYPE_UINT32,
    GRAFT_TYPE_UINT64,
    GRAFT_TYPE_FLOAT8_E5M2,
    GRAFT_TYPE_FLOAT8_E4M3FN,
    GRAFT_TYPE_FLOAT8_E4M3FNUZ,
    GRAFT_TYPE_FLOAT8_E4M3B11FNUZ,
    GRAFT_TYPE_FLOAT8_E5M2FNUZ,
    GRAFT_TYPE_INT4,
    GRAFT_TYPE_UINT4,
};
enum { REF_OFFSET = 100 };

graft_type graft_tf_type(uint64_t data_type) {
    data_type &= UINT32_MAX; /* As protobuf reads an enum. */
    if (data_type - REF_OFFSET < GRAFT_COUNT(types))
        return types[data_type - REF_OFFSET] | (graft_type)GRAFT_TYPE_REF;
    return data_type < GRAFT_COUNT(types) ? types[data_type] : GRAFT_TYPE_UNKNOWN;
}

uint32_t graft_tf_data_type(graft_type type) {
    for (uint32_t data_type = 1; data_type < GRAFT_COUNT(types); data_type++)
        if (types[data_type] == (type & ~(graft_type)GRAFT_TYPE_REF))
            return data_type + (type & GRAFT_TYPE_REF ? REF_OFFSET : 0);
    return 0;
}
