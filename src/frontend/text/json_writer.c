#include "json_writer.h"

#include <stdlib.h>

enum { INDENT = 2, PUNCTUATION = 16 };

static char *put(char *at, graft_string text) {
    if (text.size)
        memcpy(at, text.data, text.size);
    return at + text.size;
}

static char *new_line(const front_json_writer *out, char *at) {
    *at++ = '\n';
    memset(at, ' ', INDENT * out->depth);
    return at + INDENT * out->depth;
}

static void add_item(front_json_writer *out, const char *key, graft_string value, bool quoted) {
    graft_string name = graft_str(key);
    char *at = front_buffer_room(&out->job->json, INDENT * out->depth + name.size + value.size + PUNCTUATION);
    if (!at)
        return;
    if (out->has_items)
        *at++ = ',';
    at = out->depth ? new_line(out, at) : at;
    if (key)
        at = put(put(put(at, graft_str("\"")), name), graft_str("\": "));
    if (quoted)
        *at++ = '"';
    at = put(at, value);
    if (quoted)
        *at++ = '"';
    out->job->json.size = (size_t)(at - out->job->json.text);
    out->has_items = true;
}

void front_json_open(front_json_writer *out, const char *key, char bracket) {
    add_item(out, key, (graft_string){&bracket, 1}, false);
    out->depth++;
    out->has_items = false;
}

void front_json_close(front_json_writer *out, char bracket) {
    char *at = front_buffer_room(&out->job->json, INDENT * --out->depth + PUNCTUATION);
    if (!at)
        return;
    at = out->has_items ? new_line(out, at) : at;
    *at++ = bracket;
    if (!out->depth)
        *at++ = '\n';
    out->job->json.size = (size_t)(at - out->job->json.text);
    out->has_items = true;
}

void front_json_value(front_json_writer *out, const char *key, json_t *value) {
    front_buffer dumped = {0};
    front_put_json(&dumped, value);
    front_put_letter(&dumped, '\0');
    json_decref(value);
    out->job->json.failed |= dumped.failed;
    const char *text = dumped.failed ? "" : dumped.text;
    char *at;
    const char *end = text + strcspn(text, "\n");
    add_item(out, key, (graft_string){text, (size_t)(end - text)}, false);
    while (*end) {
        graft_string line = {end + 1, strcspn(end + 1, "\n")};
        if ((at = front_buffer_room(&out->job->json, INDENT * out->depth + line.size + PUNCTUATION)))
            out->job->json.size = (size_t)(put(new_line(out, at), line) - out->job->json.text);
        end = line.data + line.size;
    }
    free(dumped.text);
}

/* Whether the text is printable ASCII with no quote or backslash. Compilers vectorise a loop of fixed length,
 * so it is read in blocks, of which the last overlaps the one before. */
static bool is_plain(graft_string text) {
    enum { BLOCK = 16 };
    unsigned char special = 0;
    size_t length = text.size < BLOCK ? text.size : BLOCK;
    for (size_t at = 0; at < text.size; at += BLOCK) {
        unsigned char block[BLOCK];
        memset(block, ' ', BLOCK);
        memcpy(block, text.data + (at + length > text.size ? text.size - length : at), length);
        for (size_t i = 0; i < BLOCK; i++)
            special |=
                (unsigned char)((block[i] < ' ') | (block[i] > '~') | (block[i] == '"') | (block[i] == '\\'));
    }
    return !special;
}

void front_json_text(front_json_writer *out, const char *key, graft_string text) {
    if (!is_plain(text))
        front_json_value(out, key, front_json_string(out->job, text));
    else
        add_item(out, key, text, true);
}

void front_json_number(front_json_writer *out, const char *key, long long number) {
    char digits[32];
    add_item(out, key, (graft_string){digits, (size_t)snprintf(digits, sizeof digits, "%lld", number)},
             false);
}
