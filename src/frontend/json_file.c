/* Reading the JSON files that users write. */
#include "cli.h"

graft_status cli_read_text(cli_job *job, const char *path, graft_string *text) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const size_t mark_size = strlen(byte_order_mark);
    CLI_TRY(cli_read_file(job, path, text));
    if (!text->size)
        *text = graft_str("");
    if (text->size >= mark_size && !memcmp(text->data, byte_order_mark, mark_size))
        *text = (graft_string){text->data + mark_size, text->size - mark_size};
    return GRAFT_OK;
}

graft_status cli_parse_json(cli_job *job, const char *path, graft_string text, size_t flags, json_t **root) {
    json_error_t error;
    *root = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES | flags, &error);
    return *root ? GRAFT_OK
                 : graft_fail(&job->error, GRAFT_ERR_INVALID, "%s:%d:%d: %s", path, error.line, error.column,
                              error.text);
}

graft_status cli_read_json(cli_job *job, const char *path, size_t flags, json_t **root) {
    graft_string text;
    *root = NULL;
    CLI_TRY(cli_read_text(job, path, &text));
    return cli_parse_json(job, path, text, flags, root);
}
