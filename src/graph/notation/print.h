/* Pieces of the notation, for messages and reports. */
#ifndef GRAFT_GRAPH_NOTATION_PRINT_H
#define GRAFT_GRAPH_NOTATION_PRINT_H

#include "base/output.h"
#include "graph/graph.h"

/* Quoted where it has to be. */
void graft_print_name(graft_output *out, graft_string name);
void graft_print_string(graft_output *out, graft_string text);
void graft_print_type(graft_output *out, graft_type type);
/* `brief` leaves out the data of large tensors. */
void graft_print_value(graft_output *out, const graft_attr *attr, bool brief);
/* The brief form, for a message. `data` is NULL when out of memory. */
graft_string graft_value_text(const graft_attr *attr, graft_arena *storage);

#endif
