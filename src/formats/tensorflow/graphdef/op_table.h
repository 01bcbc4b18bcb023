/* The signatures of TensorFlow's own ops, so that graphs can be read without TensorFlow. */
#ifndef GRAFT_FORMATS_TENSORFLOW_GRAPHDEF_OP_TABLE_H
#define GRAFT_FORMATS_TENSORFLOW_GRAPHDEF_OP_TABLE_H

#include "graft/base.h"

bool graft_tf_is_builtin_op(graft_string name);

/* The op's serialized OpDef, or empty if there is no such op. It holds the name, the args, each attr's name,
 * type and default, is_stateful, is_commutative and deprecation.version. False when out of memory. */
bool graft_tf_builtin_op(graft_string name, graft_arena *storage, graft_string *def);

/* Names are in byte order. Empty past the last. */
graft_string graft_tf_builtin_op_name(size_t index);

#endif
