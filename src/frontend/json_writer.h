/* JSON text, written as it comes. A Jansson tree with an entry for each node of a large graph takes many
 * times as long as planning it. Jansson still does all escaping, and the layout is its JSON_INDENT(2). */
#ifndef GRAFT_CLI_JSON_WRITER_H
#define GRAFT_CLI_JSON_WRITER_H

#include "cli.h"

/* It starts as zeros but for `job`. The caller frees the buffer's text. */
typedef struct cli_json_writer {
    cli_job *job;
    cli_buffer buffer;
    size_t depth;
    bool has_items; /* The innermost array or object does. */
} cli_json_writer;

/* `key` needs no escaping, and is NULL outside an object. */
void cli_json_open(cli_json_writer *out, const char *key, char bracket);
void cli_json_close(cli_json_writer *out, char bracket);
/* As cli_json_string. */
void cli_json_text(cli_json_writer *out, const char *key, graft_string text);
void cli_json_number(cli_json_writer *out, const char *key, long long number);
/* Takes the value. */
void cli_json_value(cli_json_writer *out, const char *key, json_t *value);

#endif
