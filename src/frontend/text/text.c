/* Making strings for messages and reports. */
#include "../job.h"

#include <stdarg.h>

const char *front_format(front_job *job, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    char *text = front_allocate(job, size, 1);
    if (text)
        vsnprintf(text, size, format, again);
    va_end(again);
    va_end(arguments);
    return text ? text : "";
}

/* Jansson's own test allocates, and so cannot tell bad text from a lack of memory. */
bool front_is_utf8(graft_string text) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000}; /* By how many bytes follow the first. */
    for (size_t at = 0; at < text.size;) {
        uint32_t code = (unsigned char)text.data[at++];
        if (code < 0x80)
            continue;
        size_t more = code < 0xE0 ? 1 : code < 0xF0 ? 2 : 3;
        if (code < 0xC0 || code >= 0xF8 || more > text.size - at)
            return false;
        code &= 0x3Fu >> more;
        for (size_t i = 0; i < more; i++, at++) {
            if ((text.data[at] & 0xC0) != 0x80)
                return false;
            code = code << 6 | (text.data[at] & 0x3F);
        }
        if (code < least[more] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
            return false;
    }
    return true;
}

const char *front_printable(front_job *job, graft_string text) {
    bool utf8 = front_is_utf8(text);
    char *safe = front_allocate(job, 4 * text.size + 1, 1), *at = safe;
    if (!safe)
        return "";
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c < ' ' || c == 0x7f || (c > 0x7f && !utf8))
            at += snprintf(at, sizeof "\\xNN", "\\x%02x", c);
        else
            *at++ = (char)c;
    }

    return safe;
}

graft_nearest front_nearest_type(const char *name) {
    graft_nearest nearest = graft_nearest_to(graft_str(name));
    for (graft_type type = 1; type < GRAFT_TYPE_COUNT; type++)
        graft_nearest_offer(&nearest, graft_str(graft_type_name(type)));
    return nearest;
}

/* Three digits, in the largest unit that leaves a whole part. */
const char *front_bytes_text(front_job *job, uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};
    size_t unit = 0;
    double amount = (double)bytes;
    for (; amount >= 999.5 && units[unit + 1]; unit++)
        amount /= 1024;
    return front_format(job, amount >= 999.5 ? "%.0f %s" : "%.3g %s", amount, units[unit]);
}
