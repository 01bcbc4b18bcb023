#include "shapes.h"

graft_status front_shapes(front_job *job, graft_shapes **shapes) {
    if (!job->shapes)
        FRONT_TRY(graft_shapes_create(job->graphs[0], &job->shapes, &job->error));
    *shapes = job->shapes;
    return GRAFT_OK;
}

graft_status front_infer(front_job *job, graft_port port, graft_inferred *inferred) {
    graft_shapes *shapes;
    FRONT_TRY(front_shapes(job, &shapes));
    return graft_shapes_of(shapes, port, &job->storage, inferred, &job->error);
}

bool front_try_to_infer(front_job *job, graft_port port, graft_inferred *inferred) {
    if (job->has_no_shapes || !port.node.raw)
        return false;
    graft_status status = front_infer(job, port, inferred);
    job->is_out_of_memory |= status == GRAFT_ERR_NO_MEMORY;
    job->has_no_shapes = status != GRAFT_OK;
    return !job->has_no_shapes;
}

static bool is_shown(const graft_size *size, bool numbered) {
    return size->kind <= GRAFT_SIZE_SYMBOLIC || (numbered && !graft_string_equal(size->text, graft_str("?")));
}

const char *front_shape_text(front_job *job, const graft_inferred *inferred, bool numbered) {
    const char *text = "";
    for (int64_t axis = 0; axis < inferred->shape.rank; axis++) {
        const graft_size *size = &inferred->sizes[axis];
        text = front_format(job, "%s%s%s", text, axis ? ", " : "",
                            is_shown(size, numbered) ? front_printable(job, size->text) : "?");
    }
    return inferred->shape.rank < 0 ? "" : front_format(job, "(%s)", text);
}

json_t *front_json_sizes(front_job *job, const graft_size *sizes, int64_t count, bool numbered) {
    json_t *list = count < 0 ? json_null() : json_array();
    for (int64_t i = 0; i < count; i++)
        front_append(job, list,
                     sizes[i].kind == GRAFT_SIZE_STATIC ? json_integer(sizes[i].min)
                     : is_shown(&sizes[i], numbered)    ? front_json_string(job, sizes[i].text)
                                                        : json_null());
    return list;
}

int64_t front_bytes_of(const graft_inferred *inferred) {
    int64_t count = graft_shape_elements(inferred->shape), bits = graft_type_bits(inferred->type);
    return count >= 0 && bits && count < (INT64_MAX - 7) / bits ? (count * bits + 7) / 8 : -1;
}

json_t *front_json_tensor(front_job *job, const graft_inferred *inferred, bool numbered) {
    json_t *tensor = json_pack("{ss so}", "type", graft_type_name(inferred->type), "shape",
                               front_json_sizes(job, inferred->sizes, inferred->shape.rank, numbered));
    if (front_bytes_of(inferred) >= 0)
        front_set(job, tensor, "bytes", json_integer(front_bytes_of(inferred)));
    return tensor;
}
