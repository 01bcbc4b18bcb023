/* Reading the files that options name: as bytes, as text or as JSON. */
#include "../job.h"

#include <errno.h>

graft_status front_read_file(front_job *job, const char *path, graft_string *bytes) {
    enum { LARGEST_FILE = 256 << 20 };
    for (size_t i = 0; i < job->file_count; i++)
        if (!strcmp(job->files[i].name, path)) {
            *bytes = job->files[i].bytes;
            return GRAFT_OK;
        }
    return graft_read_file(path, LARGEST_FILE, &job->storage, bytes, &job->error);
}

graft_status front_read_text(front_job *job, const char *path, graft_string *text) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const size_t mark_size = strlen(byte_order_mark);
    FRONT_TRY(front_read_file(job, path, text));
    if (!text->size)
        *text = graft_str("");
    if (text->size >= mark_size && !memcmp(text->data, byte_order_mark, mark_size))
        *text = (graft_string){text->data + mark_size, text->size - mark_size};
    return GRAFT_OK;
}

graft_status front_parse_json(front_job *job, const char *path, graft_string text, size_t flags,
                              json_t **root) {
    json_error_t error;
    errno = 0;
    *root = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES | flags, &error);
    /* Jansson has no words for most of its failures to allocate, and blames the text for others. */
    FRONT_NEED(job, *root || (error.text[0] && errno != ENOMEM &&
                              json_error_code(&error) != json_error_out_of_memory));
    return *root ? GRAFT_OK
                 : graft_fail(&job->error, GRAFT_ERR_INVALID, "%s:%d:%d: %s", path, error.line, error.column,
                              error.text);
}

graft_status front_read_json(front_job *job, const char *path, size_t flags, json_t **root) {
    graft_string text;
    *root = NULL;
    FRONT_TRY(front_read_text(job, path, &text));
    return front_parse_json(job, path, text, flags, root);
}
