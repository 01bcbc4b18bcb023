/* Building JSON values, and reporting one. */
#include "../job.h"

json_t *front_json_string(front_job *job, graft_string text) {
    json_t *string = front_is_utf8(text) ? json_stringn_nocheck(text.size ? text.data : "", text.size)
                                         : json_string_nocheck(front_printable(job, text));
    job->is_out_of_memory |= !string;
    return string;
}

json_t *front_json_strings(front_job *job, const graft_string *texts, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        front_append(job, list, front_json_string(job, texts[i]));
    return list;
}

bool front_append(front_job *job, json_t *list, json_t *value) {
    job->is_out_of_memory |= json_array_append_new(list, value) != 0;
    return !job->is_out_of_memory;
}

bool front_set_named(front_job *job, json_t *object, graft_string key, json_t *value) {
    job->is_out_of_memory |=
        json_object_setn_new_nocheck(object, key.size ? key.data : "", key.size, value) != 0;
    return !job->is_out_of_memory;
}

bool front_set(front_job *job, json_t *object, const char *key, json_t *value) {
    return front_set_named(job, object, graft_str(key), value);
}

bool front_merge(front_job *job, json_t *object, json_t *more) {
    job->is_out_of_memory |= json_object_update_new(object, more) != 0;
    return !job->is_out_of_memory;
}

/* Jansson overlooks some failures of its callback, but the buffer remembers them. */
static int put_json(const char *text, size_t size, void *buffer) {
    return front_buffer_sink(buffer).write(buffer, text, size) ? 0 : -1;
}

void front_put_json(front_buffer *buffer, const json_t *value) {
    buffer->failed |= json_dump_callback(value, put_json, buffer, JSON_INDENT(2) | JSON_ENCODE_ANY) != 0;
}

graft_status front_report_json(front_job *job, json_t *object) {
    front_put_json(&job->json, object);
    front_put_letter(&job->json, '\n');
    json_decref(object);
    return front_check_memory(job);
}
