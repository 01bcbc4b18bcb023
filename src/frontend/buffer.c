/* Text that is put together in memory before it is printed or saved. */
#include "cli.h"

#include <stdarg.h>
#include <stdlib.h>

char *cli_buffer_room(cli_buffer *buffer, size_t size) {
    if (!buffer->failed && buffer->size + size >= buffer->capacity) {
        char *grown = realloc(buffer->text, buffer->capacity = 2 * (buffer->size + size) + 1);
        buffer->failed = !grown;
        buffer->text = grown ? grown : buffer->text;
    }
    return buffer->failed ? NULL : buffer->text + buffer->size;
}

void cli_put_letter(cli_buffer *buffer, char letter) {
    if (cli_buffer_room(buffer, 1))
        buffer->text[buffer->size++] = letter;
}

void cli_put(cli_buffer *buffer, const char *text) {
    while (*text)
        cli_put_letter(buffer, *text++);
}

void cli_put_format(cli_buffer *buffer, const char *format, ...) {
    /* A text that does not fit tells its size, and is formatted again. */
    size_t room = 256;
    for (char *at; (at = cli_buffer_room(buffer, room));) {
        va_list arguments;
        va_start(arguments, format);
        size_t size = (size_t)vsnprintf(at, room, format, arguments);
        va_end(arguments);
        if (size < room) {
            buffer->size += size;
            return;
        }
        room = size + 1;
    }
}
