/* Text that is put together in memory before it is printed or saved. */
#ifndef GRAFT_FRONTEND_BUFFER_H
#define GRAFT_FRONTEND_BUFFER_H

#include "graft/base.h"

/* It starts as zeros, and the caller frees `text`, which is not terminated. */
typedef struct front_buffer {
    char *text;
    size_t size, capacity;
    bool failed; /* Memory ran out. */
} front_buffer;

/* Where the next `size` bytes go; NULL when out of memory. The caller adds what it wrote to `size`. */
char *front_buffer_room(front_buffer *buffer, size_t size);
void front_put_letter(front_buffer *buffer, char letter);
void front_put(front_buffer *buffer, const char *text);
void front_put_format(front_buffer *buffer, const char *format, ...) GRAFT_PRINTF(2);
graft_sink front_buffer_sink(front_buffer *buffer);

#endif
