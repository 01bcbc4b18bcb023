/** Statuses, errors, strings and memory: what every other header builds on.
 *
 *  Conventions of the whole API:
 *  - A function that can fail returns a graft_status and takes a graft_error last, which may be NULL.
 *    A failure changes nothing.
 *  - Arguments are read during the call and not kept, unless their comment says "borrowed".
 *  - A pointer may be NULL only where its comment says so, and an array if its count is 0. A function that
 *    returns a status refuses any other NULL with GRAFT_ERR_ARGUMENT; the other functions do not check.
 *    A string with a size must have data.
 *  - A callback may read the graph that it is given. Only a pass may edit it, and none may destroy what the
 *    call uses, throw or jump out. The `err` that it gets may be NULL, so it fails through graft_fail.
 *    One that returns no status fails through the `check` beside it, or stops the call with a graft_cancel.
 *  - Option structs grow only at the end. Start from their _INIT macro; zero is always the default.
 */
#ifndef GRAFT_BASE_H
#define GRAFT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define GRAFT_VERSION "0.2.0"

/* Static builds define GRAFT_STATIC_DEFINE, so that a plug-in that links graft does not export it. */
#if defined(GRAFT_STATIC_DEFINE)
#define GRAFT_API
#elif defined(_WIN32) && defined(GRAFT_BUILDING_LIBRARY)
#define GRAFT_API __declspec(dllexport)
#elif defined(_WIN32)
#define GRAFT_API __declspec(dllimport)
#elif defined(__GNUC__)
#define GRAFT_API __attribute__((visibility("default")))
#else
#define GRAFT_API
#endif

/* To MinGW's gcc, "printf" means the old Microsoft one, which has no %zu. */
#if defined(__MINGW32__) && !defined(__clang__)
#define GRAFT_PRINTF(format_index) __attribute__((format(gnu_printf, format_index, (format_index) + 1)))
#elif defined(__GNUC__)
#define GRAFT_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#else
#define GRAFT_PRINTF(format_index)
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum graft_status {
    GRAFT_OK = 0,
    GRAFT_ERR_NO_MEMORY,
    GRAFT_ERR_ARGUMENT,    /**< The call is wrong: a stale id, a null, a bad option. */
    GRAFT_ERR_INVALID,     /**< The model or text is malformed. */
    GRAFT_ERR_CYCLE,       /**< The graph has a cycle that is not a loop. */
    GRAFT_ERR_NOT_FOUND,   /**< No node, tensor, attribute or pass has that name. */
    GRAFT_ERR_UNSUPPORTED, /**< Valid, but beyond this version or this dialect. */
    GRAFT_ERR_LIMIT,       /**< Past a stated limit. */
    GRAFT_ERR_IO,
    GRAFT_ERR_CANCELLED
} graft_status;

/** The GRAFT_VERSION of the library that the program runs with. */
GRAFT_API const char *graft_version(void);

/** Filled in on failure. It has a fixed size, so reporting never allocates. */
typedef struct graft_error {
    graft_status status;
    char message[1020];
} graft_error;

/** Records a failure and returns `status`. For callbacks that fail. */
GRAFT_API graft_status graft_fail(graft_error *err, graft_status status, const char *format, ...)
    GRAFT_PRINTF(3);

/** Puts "context: " before the message. */
GRAFT_API void graft_error_prepend(graft_error *err, const char *format, ...) GRAFT_PRINTF(2);

/** A pointer and a length, not terminated: most strings are spans of the model file. */
typedef struct graft_string {
    const char *data;
    size_t size;
} graft_string;

/** The arguments that printf's "%.*s" takes. */
#define GRAFT_FMT(string) (int)(string).size, ((string).data ? (string).data : "")

/** Views a C string; NULL gives the empty string. */
static inline graft_string graft_str(const char *text) {
    graft_string string = {text, text ? strlen(text) : 0};
    return string;
}

static inline bool graft_string_equal(graft_string a, graft_string b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/** Wherever an allocator is taken, NULL means malloc. It is borrowed by the object made with it. */
typedef struct graft_allocator {
    /** As realloc: `block` is NULL for a new one, and stays valid if NULL is returned. `size` is not 0. */
    void *(*reallocate)(void *user, void *block, size_t size);
    /** `block` is not NULL. */
    void (*release)(void *user, void *block);
    void *user;
} graft_allocator;

/** The caller's storage for results of varying size, all freed at once. Small results stay inside
 *  the struct, so it must not be copied or moved. The fields are private. */
typedef struct graft_arena {
    const graft_allocator *allocator;
    struct graft_arena_block *blocks;
    char *next, *end;
    size_t next_block_size;
    struct graft_arena_hook *hooks;
    uint64_t local[95];
} graft_arena;

GRAFT_API void graft_arena_init(graft_arena *arena, const graft_allocator *allocator);

/** Frees everything taken from the arena, which can then be used again. */
GRAFT_API void graft_arena_release(graft_arena *arena);

/** Uninitialised room for `count` items, aligned to 8 bytes. NULL only when out of memory. */
GRAFT_API void *graft_arena_alloc(graft_arena *arena, size_t count, size_t item_size);

/** Receives output piece by piece. Returning false stops the writer with GRAFT_ERR_IO. */
typedef struct graft_sink {
    bool (*write)(void *user, const void *bytes, size_t size);
    void *user;
} graft_sink;

/** Keeps the candidate that is closest to a mistyped name, for "did you mean" messages. */
typedef struct graft_nearest {
    graft_string wanted;
    graft_string best; /**< Empty until a candidate has been offered. */
    size_t distance;
} graft_nearest;

GRAFT_API graft_nearest graft_nearest_to(graft_string wanted);
GRAFT_API void graft_nearest_offer(graft_nearest *nearest, graft_string candidate);

/** Reads the whole number that a user has typed for the option `name`, which starts the message of a failure.
 *  Leaves *value alone if `text` is NULL. */
GRAFT_API graft_status graft_parse_count(const char *name, const char *text, size_t *value, graft_error *err);
/** The same for a number of bytes above 0, which may end in K, M or G for powers of 1024. */
GRAFT_API graft_status graft_parse_bytes(const char *name, const char *text, uint64_t *value,
                                         graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
