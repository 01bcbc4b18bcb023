/* Making strings for messages and reports. */
#include "cli.h"

#include <stdarg.h>

const char *cli_format(cli_job *job, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    char *text = cli_allocate(job, size, 1);
    vsnprintf(text, size, format, again);
    va_end(again);
    va_end(arguments);
    return text;
}

const char *cli_printable(cli_job *job, graft_string text) {
    json_t *utf8 = json_stringn(text.size ? text.data : "", text.size);
    char *safe = cli_allocate(job, 4 * text.size + 1, 1), *at = safe;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c < ' ' || c == 0x7f || (c > 0x7f && !utf8))
            at += snprintf(at, sizeof "\\xNN", "\\x%02x", c);
        else
            *at++ = (char)c;
    }
    json_decref(utf8);
    return safe;
}

json_t *cli_json_string(cli_job *job, graft_string text) {
    json_t *exact = json_stringn(text.size ? text.data : "", text.size);
    return exact ? exact : json_string(cli_printable(job, text));
}

graft_nearest cli_nearest_type(const char *name) {
    graft_nearest nearest = graft_nearest_to(graft_str(name));
    for (graft_type type = 1; type < GRAFT_TYPE_COUNT; type++)
        graft_nearest_offer(&nearest, graft_str(graft_type_name(type)));
    return nearest;
}
