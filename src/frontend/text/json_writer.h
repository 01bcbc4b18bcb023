/* JSON text, written as it comes. A Jansson tree with an entry for each node of a large graph takes many
 * times as long as planning it. Jansson still does all escaping, and the layout is its JSON_INDENT(2). */
#ifndef GRAFT_FRONTEND_JSON_WRITER_H
#define GRAFT_FRONTEND_JSON_WRITER_H

#include "../job.h"

/* It starts as zeros but for `job`, and writes to job->json. */
typedef struct front_json_writer {
    front_job *job;

    size_t depth;
    bool has_items; /* The innermost array or object does. */
} front_json_writer;

/* `key` needs no escaping, and is NULL outside an object. */
void front_json_open(front_json_writer *out, const char *key, char bracket);
void front_json_close(front_json_writer *out, char bracket);
/* As front_json_string. */
void front_json_text(front_json_writer *out, const char *key, graft_string text);
void front_json_number(front_json_writer *out, const char *key, long long number);
/* Takes the value. */
void front_json_value(front_json_writer *out, const char *key, json_t *value);

#endif
