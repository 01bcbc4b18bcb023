/* Counting nodes for reports. While counting, the rows are a hash table on the addresses of the op and the
 * word; sorting then takes the addresses out of the result. The library's table is not public, and
 * jobs use the public API alone. */
#include "../job.h"

#include <stdlib.h>

static front_tally_row *row_for(const front_tally *tally, graft_string op, const char *word) {
    size_t at =
        (size_t)((((uintptr_t)op.data + 31 * (uintptr_t)word) * 0x9E3779B97F4A7C15u) >> 32) % tally->capacity;
    while (tally->rows[at].count && (tally->rows[at].op.data != op.data || tally->rows[at].word != word))
        at = (at + 1) % tally->capacity;
    return &tally->rows[at];
}

void front_tally_add(front_job *job, front_tally *tally, const graft_graph *graph, graft_node_id node,
                     const char *word) {
    if (2 * tally->count >= tally->capacity) {
        front_tally old = *tally;
        tally->capacity = 4 * old.count + 64;
        tally->rows = front_allocate(job, tally->capacity, sizeof *tally->rows);
        if (!tally->rows) {
            *tally = old;
            return;
        }
        for (size_t i = 0; i < old.capacity; i++)
            if (old.rows[i].count)
                *row_for(tally, old.rows[i].op, old.rows[i].word) = old.rows[i];
    }
    graft_string op = graft_node_op(graph, node);
    front_tally_row *row = row_for(tally, op, word);
    if (!row->count) {
        *row = (front_tally_row){op, word, node};
        tally->count++;
    }
    row->count++;
}

static int compare_rows(const void *left, const void *right) {
    const front_tally_row *a = left, *b = right;
    if (a->count != b->count)
        return a->count < b->count ? 1 : -1;
    return (a->first.raw > b->first.raw) - (a->first.raw < b->first.raw);
}

void front_tally_sort(front_tally *tally) {
    if (tally->count)
        qsort(tally->rows, tally->capacity, sizeof *tally->rows, compare_rows);
}

front_tally front_tally_ops(front_job *job, uint32_t skipped_traits) {
    const graft_graph *graph = job->graphs[0];
    front_tally ops = {0};
    EACH_REGION (region, graph)
        EACH_NODE (node, graph, region)
            if (!(graft_node_traits(graph, node) & skipped_traits))
                front_tally_add(job, &ops, graph, node, NULL);
    front_tally_sort(&ops);
    return ops;
}

json_t *front_json_op_counts(front_job *job, const front_tally *ops) {
    json_t *counts = json_object();
    for (size_t i = 0; i < ops->count; i++)
        front_set(job, counts, front_printable(job, ops->rows[i].op),
                  json_integer((json_int_t)ops->rows[i].count));
    return counts;
}

front_constants front_count_constants(front_job *job) {
    const graft_graph *graph = job->graphs[0];
    front_constants all = {0};
    graft_arena scratch;
    graft_arena_init(&scratch, job->host->allocator);
    EACH_REGION (region, graph)
        EACH_NODE (node, graph, region) {
            graft_port port = graft_output_of(node, 0);
            graft_shape shape;
            if (!(graft_node_traits(graph, node) & (GRAFT_TRAIT_CONSTANT | GRAFT_TRAIT_IMPLICIT)))
                continue;
            graft_status status = graft_port_shape(graph, port, &scratch, &shape, NULL);
            int64_t count = status == GRAFT_OK ? graft_shape_elements(shape) : 0;
            if (count > 0 && count < INT64_MAX >> 24)
                all.bytes += (count * graft_type_bits(graft_port_type(graph, port)) + 7) / 8;
            all.count += status == GRAFT_OK;
            job->is_out_of_memory |= status == GRAFT_ERR_NO_MEMORY;
            graft_arena_release(&scratch);
        }
    return all;
}
