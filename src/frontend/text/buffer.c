#include "buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

char *front_buffer_room(front_buffer *buffer, size_t size) {
    if (!buffer->failed && buffer->size + size >= buffer->capacity) {
        char *grown = realloc(buffer->text, buffer->capacity = 2 * (buffer->size + size) + 1);
        buffer->failed = !grown;
        buffer->text = grown ? grown : buffer->text;
    }
    return buffer->failed ? NULL : buffer->text + buffer->size;
}

void front_put_letter(front_buffer *buffer, char letter) {
    if (front_buffer_room(buffer, 1))
        buffer->text[buffer->size++] = letter;
}

void front_put(front_buffer *buffer, const char *text) {
    while (*text)
        front_put_letter(buffer, *text++);
}

void front_put_format(front_buffer *buffer, const char *format, ...) {
    /* A text that does not fit tells its size, and is formatted again. */
    size_t room = 256;
    for (char *at; (at = front_buffer_room(buffer, room));) {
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

static bool put_bytes(void *user, const void *bytes, size_t size) {
    front_buffer *buffer = user;
    char *at = front_buffer_room(buffer, size);
    if (at && size) {
        memcpy(at, bytes, size);
        buffer->size += size;
    }
    return at != NULL;
}

graft_sink front_buffer_sink(front_buffer *buffer) {
    return (graft_sink){put_bytes, buffer};
}
