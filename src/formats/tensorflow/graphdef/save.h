/* The state of writing a GraphDef. */
#ifndef GRAFT_FORMATS_TENSORFLOW_GRAPHDEF_SAVE_H
#define GRAFT_FORMATS_TENSORFLOW_GRAPHDEF_SAVE_H

#include "formats/tensorflow/graphdef/graphdef.h"
#include "graft/shapes.h"

/* How many places past the last node `upcoming` can be read. */
enum { GRAFT_TF_LOOK_AHEAD = 24 };

typedef struct graft_tf_writer {
    graft_emitter *emitter;
    const graft_graph *graph;
    const graft_tf *tf;
    const graft_string *infixes; /* By op symbol: ":output:" if the op has one output argument. */
    const uint32_t *upcoming;    /* The nodes that are still to be written, region after region. */
    uint32_t region;
    graft_shapes *shapes;                 /* Only if the graph has GRAFT_REGION_RESHAPED. */
    graft_string input_stem, output_stem; /* For arguments that have no name. */
} graft_tf_writer;

/* "^name", "name", "name:index" or "name:output:index"; for an argument without a name, "stem" and index. */
typedef struct graft_tf_reference {
    graft_string name, infix;
    uint32_t index, digits; /* No index is written if `digits` is 0. */
    bool caret;
} graft_tf_reference;

static inline graft_tf_reference graft_tf_numbered(graft_string name, graft_string infix, uint32_t index) {
    return (graft_tf_reference){name, infix, index, (uint32_t)graft_decimal_size(index)};
}

/* For graft_tf_spell: an output of an op that is unknown or has several output arguments. */
graft_status graft_tf_spell_output(const graft_tf_writer *writer, uint32_t from, uint32_t index,
                                   graft_tf_reference *text, graft_error *err);

/* The text by which the region's nodes refer to an edge's source, less the caret. */
GRAFT_INLINE graft_status graft_tf_spell(const graft_tf_writer *writer, uint32_t from, uint32_t port,
                                         graft_tf_reference *text, graft_error *err) {
    const graft_graph *graph = writer->graph;
    const graft_node *node = graft_node_at(graph, from);
    if (graft_is_rim(node)) {
        if (!from || writer->region == GRAFT_MAIN) {
            graft_fail(err, GRAFT_ERR_UNSUPPORTED,
                       from ? "a GraphDef takes its inputs through Placeholder nodes"
                            : "an input is not connected");
            return GRAFT_ERR_UNSUPPORTED;
        }
        graft_port argument = graft_port_at(from, port & ~GRAFT_CONTROL_BIT);
        *text = graph->port_names.count && graft_info_of(graph, argument)->name.size
                    ? (graft_tf_reference){graft_info_of(graph, argument)->name}
                    : graft_tf_numbered(writer->input_stem, (graft_string){0}, argument.index);
    } else if (port & GRAFT_CONTROL_BIT || (writer->region == GRAFT_MAIN && !port)) {
        *text = (graft_tf_reference){graft_name_of(node)};
    } else if (writer->region == GRAFT_MAIN) {
        *text = graft_tf_numbered(graft_name_of(node), GRAFT_S(":"), port);
    } else if (writer->infixes[node->op].size) {
        *text = graft_tf_numbered(graft_name_of(node), writer->infixes[node->op], port);
    } else {
        graft_tf_reference rare; /* So that `text` can stay in registers. */
        GRAFT_TRY(graft_tf_spell_output(writer, from, port, &rare, err));
        *text = rare;
    }
    return GRAFT_OK;
}

static inline size_t graft_tf_reference_size(graft_tf_reference text) {
    return text.caret + text.name.size + text.infix.size + text.digits;
}

/* As field `number`. */
GRAFT_INLINE void graft_tf_write_reference(graft_output *out, uint32_t number, graft_tf_reference text) {
    graft_write_header(out, number, graft_tf_reference_size(text));
    *out->next = '^';
    out->next += text.caret;
    graft_output_bytes(out, text.name);
    if (text.infix.size == 1) {
        *graft_output_room(out) = text.infix.data[0];
        out->next++;
    } else {
        graft_output_bytes(out, text.infix);
    }
    if (text.digits)
        out->next = graft_put_digits(graft_output_room(out), text.index, text.digits);
}

/* Fills in `infixes`. False when out of memory. */
bool graft_tf_find_infixes(graft_tf_writer *writer, graft_arena *scratch);

/* Emits the region's nodes, which are the next in `upcoming`, each as field `number`. */
graft_status graft_tf_emit_nodes(graft_tf_writer *writer, uint32_t number, graft_error *err);

#endif
