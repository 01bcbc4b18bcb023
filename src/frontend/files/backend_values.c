/* Reading and checking single values of a back-end file. */
#include "backend_file.h"

graft_status front_refuse(const front_reader *r, const char *place, const char *problem) {
    return graft_fail(&r->job->error, GRAFT_ERR_INVALID, "%s: %s%s%s", r->path, place, *place ? ": " : "",
                      problem);
}

graft_status front_refuse_name(const front_reader *r, const char *place, const char *kind,
                               graft_nearest nearest) {
    return front_refuse(r, place,
                        front_format(r->job, "unknown %s \"%.*s\"; did you mean \"%.*s\"?", kind,
                                     GRAFT_FMT(nearest.wanted), GRAFT_FMT(nearest.best)));
}

graft_status front_check_keys(const front_reader *r, const char *place, json_t *object,
                              const char *const *keys) {
    if (!json_is_object(object))
        return front_refuse(r, place, "expected an object");
    for (void *entry = json_object_iter(object); entry; entry = json_object_iter_next(object, entry)) {
        graft_nearest nearest = graft_nearest_to(graft_str(json_object_iter_key(entry)));
        bool known = false;
        for (const char *const *key = keys; *key; key++) {
            known |= !strcmp(*key, nearest.wanted.data);
            graft_nearest_offer(&nearest, graft_str(*key));
        }
        if (!known)
            return front_refuse_name(r, place, "key", nearest);
    }
    return GRAFT_OK;
}

graft_status front_read_string(const front_reader *r, const char *place, const json_t *value,
                               const char **text) {
    if (value && !json_string_length(value))
        return front_refuse(r, place, "expected a string that is not empty");
    *text = value ? front_format(r->job, "%s", json_string_value(value)) : *text;
    return front_check_memory(r->job);
}

bool front_is_whole(const json_t *value) {
    double real = json_real_value(value);
    return json_is_number(value) && real > -0x1p53 && real < 0x1p53 && real == (double)(int64_t)real;
}

int64_t front_whole_of(const json_t *value) {
    return json_integer_value(value) + (front_is_whole(value) ? (int64_t)json_real_value(value) : 0);
}

graft_status front_read_number(const front_reader *r, const char *place, const json_t *value, int64_t least,
                               int64_t most, int64_t *number) {
    if (value && (!front_is_whole(value) || front_whole_of(value) < least || front_whole_of(value) > most))
        return front_refuse(r, place,
                            front_format(r->job, "expected a whole number from %lld to %lld",
                                         (long long)least, (long long)most));
    *number = value ? front_whole_of(value) : *number;
    return GRAFT_OK;
}

graft_status front_read_range(const front_reader *r, const char *place, json_t *value, int64_t least,
                              int64_t most, int64_t range[2]) {
    static const char *const keys[] = {"min", "max", NULL};
    if (json_is_object(value))
        FRONT_TRY(front_check_keys(r, place, value, keys));
    for (size_t end = 0; end < 2; end++)
        FRONT_TRY(front_read_number(r, place,
                                    json_is_object(value) ? json_object_get(value, keys[end]) : value, least,
                                    most, &range[end]));
    return range[0] > range[1] ? front_refuse(r, place, "min is above max") : GRAFT_OK;
}

graft_status front_read_flag(const front_reader *r, json_t *root, const char *key, bool *flag) {
    const json_t *value = json_object_get(root, key);
    *flag = json_is_true(value);
    return value && !json_is_boolean(value) ? front_refuse(r, key, "expected true or false") : GRAFT_OK;
}

graft_status front_read_bytes(const front_reader *r, const char *place, const json_t *value,
                              uint64_t *bytes) {
    int64_t number = 0;
    if (json_is_string(value))
        return graft_parse_bytes(front_format(r->job, "%s: %s", r->path, place), json_string_value(value),
                                 bytes, &r->job->error) == GRAFT_OK
                   ? GRAFT_OK
                   : (r->job->error.status = GRAFT_ERR_INVALID);
    FRONT_TRY(front_read_number(r, place, value, 1, INT64_MAX, &number));
    *bytes = (uint64_t)number;
    return GRAFT_OK;
}
