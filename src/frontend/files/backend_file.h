/* What the readers of a back-end file share. `place` is a value's path in the file, such as "ops[2].rank". */
#ifndef GRAFT_FRONTEND_FILES_BACKEND_FILE_H
#define GRAFT_FRONTEND_FILES_BACKEND_FILE_H

#include "../job.h"

typedef struct front_reader {
    front_job *job;
    const char *path;
} front_reader;

/* Where a list is expected, a single value is a list of one. */
static inline size_t front_item_count(const json_t *value) {
    return json_is_array(value) ? json_array_size(value) : value != NULL;
}

static inline json_t *front_item_at(json_t *value, size_t index) {
    return json_is_array(value) ? json_array_get(value, index) : value;
}

/* ---- backend_values.c ---- */

graft_status front_refuse(const front_reader *r, const char *place, const char *problem);
/* `kind` is what the name should have been, such as "key". */
graft_status front_refuse_name(const front_reader *r, const char *place, const char *kind,
                               graft_nearest nearest);
/* `keys` ends with NULL. */
graft_status front_check_keys(const front_reader *r, const char *place, json_t *object,
                              const char *const *keys);

/* Some writers of JSON give 4 as 4.0. */
bool front_is_whole(const json_t *value);
int64_t front_whole_of(const json_t *value);

/* These three leave the result alone if `value` is NULL. */
graft_status front_read_string(const front_reader *r, const char *place, const json_t *value,
                               const char **text);
graft_status front_read_number(const front_reader *r, const char *place, const json_t *value, int64_t least,
                               int64_t most, int64_t *number);
/* A number, or {"min": N, "max": N}, which may leave out either. */
graft_status front_read_range(const front_reader *r, const char *place, json_t *value, int64_t least,
                              int64_t most, int64_t range[2]);

/* False if the key is absent. */
graft_status front_read_flag(const front_reader *r, json_t *root, const char *key, bool *flag);
/* A number, or a text such as "2G". 0 if `value` is NULL. */
graft_status front_read_bytes(const front_reader *r, const char *place, const json_t *value, uint64_t *bytes);

/* ---- backend_ops.c ---- */

/* Reads "ops", with "types" and "sizes" as the limits that hold for all of them. */
graft_status front_read_op_rules(const front_reader *r, json_t *root, graft_backend *backend);

#endif
