#include "os/read.h"

#include "base/error.h"

enum { FIRST_READ_SIZE = 1 << 16, COPY_BLOCK_SIZE = 1 << 15, COMPARE_BLOCK_SIZE = 1 << 13, MIB = 1 << 20 };

static graft_status fail_too_large(graft_error *err, size_t max_size) {
    bool in_mib = max_size && max_size % MIB == 0;
    return graft_fail(err, GRAFT_ERR_LIMIT, "the file is larger than the limit of %zu %s",
                      in_mib ? max_size / MIB : max_size, in_mib ? "MiB" : "bytes");
}

/* `expected_size` is 0 if unknown. */
static graft_status read_to_end(graft_os_file file, size_t expected_size, size_t max_size, graft_arena *arena,
                                graft_string *bytes, graft_error *err) {
    /* The spare byte lets the read that finds the end do so without growing the block. */
    size_t size = 0, capacity = expected_size ? expected_size + 1 : FIRST_READ_SIZE;
    char *data;
    GRAFT_NEED(GRAFT_ALLOC(arena, data, capacity));
    for (size_t got;;) {
        GRAFT_TRY(graft_os_check(graft_os_read(file, data + size, capacity - size, &got), "read it", err));
        size += got;
        if (size > max_size)
            return fail_too_large(err, max_size);
        if (size < capacity)
            break;
        capacity += GRAFT_MIN(capacity - 1, max_size - size) + 1;
        GRAFT_NEED(data = graft_arena_grow(arena, data, size, capacity));
    }
    *bytes = (graft_string){data, size};
    return GRAFT_OK;
}

/* Tries to map the file if `mapped` is given. */
static graft_status load_open_file(graft_os_file file, size_t max_size, graft_arena *arena,
                                   graft_string *bytes, bool *mapped, graft_error *err) {
    graft_file_facts facts;
    GRAFT_TRY(graft_os_check(graft_os_inspect_open(file, &facts), "read it", err));
    if (facts.kind == GRAFT_FILE_FOLDER)
        return graft_fail_folder(err);
    if (facts.kind == GRAFT_FILE_REGULAR && facts.size > max_size)
        return fail_too_large(err, max_size);
    size_t size = facts.kind == GRAFT_FILE_REGULAR ? (size_t)facts.size : 0;
    const char *data = mapped && size ? graft_os_map(file, 0, size) : NULL;
    if (!data)
        return read_to_end(file, size, max_size, arena, bytes, err);
    *bytes = (graft_string){data, size};
    *mapped = true;
    return GRAFT_OK;
}

static graft_status load(const char *path, size_t max_size, graft_arena *arena, graft_string *bytes,
                         bool *mapped, graft_error *err) {
    graft_os_file file;
    GRAFT_TRY(graft_os_check(graft_os_open(path, &file), "open it", err));
    graft_status status = load_open_file(file, max_size, arena, bytes, mapped, err);
    graft_os_close(file);
    return status;
}

graft_status graft_file_read(const char *path, size_t max_size, graft_arena *arena, graft_string *bytes,
                             graft_error *err) {
    return load(path, max_size, arena, bytes, NULL, err);
}

graft_status graft_file_map(const char *path, size_t max_size, graft_arena *arena, graft_string *bytes,
                            bool *mapped, graft_error *err) {
    *mapped = false;
    return load(path, max_size, arena, bytes, mapped, err);
}

static void unmap(void *mapping) {
    if (((graft_string *)mapping)->data)
        graft_os_unmap(*(graft_string *)mapping);
}

static graft_status map_open_range(graft_os_file file, uint64_t offset, uint64_t length, bool may_map,
                                   graft_arena *arena, graft_string *bytes, graft_error *err) {
    enum { LEAST_MAPPED = 64 << 10 }; /* A process may have only so many mappings. */
    graft_file_facts facts;
    graft_string *mapping;
    GRAFT_TRY(graft_os_check(graft_os_inspect_open(file, &facts), "read it", err));
    if (offset > facts.size || length > facts.size - offset)
        return graft_fail(err, GRAFT_ERR_IO, "it ends too soon");
    GRAFT_NEED(length <= SIZE_MAX / 2);
    if (may_map && length >= LEAST_MAPPED) {
        size_t lead = (size_t)(offset % GRAFT_MAP_STEP), size = lead + (size_t)length;
        GRAFT_NEED(GRAFT_ZEROED(arena, mapping, 1) && graft_arena_on_release(arena, unmap, mapping));
        *mapping = (graft_string){graft_os_map(file, offset - lead, size), size};
        if (mapping->data) {
            *bytes = (graft_string){mapping->data + lead, (size_t)length};
            return GRAFT_OK;
        }
    }
    char *copy;
    GRAFT_NEED(bytes->data = GRAFT_ALLOC(arena, copy, (size_t)length));
    GRAFT_TRY(graft_os_check(graft_os_seek(file, offset), "read it", err));
    GRAFT_TRY(graft_os_check(graft_os_read(file, copy, (size_t)length, &bytes->size), "read it", err));
    return bytes->size == length ? GRAFT_OK : graft_fail(err, GRAFT_ERR_IO, "it ends too soon");
}

graft_status graft_map_range(const char *path, uint64_t offset, uint64_t length, bool may_map,
                             graft_arena *arena, graft_string *bytes, graft_error *err) {
    graft_os_file file;
    GRAFT_TRY(graft_os_check(graft_os_open(path, &file), "open it", err));
    graft_status status = map_open_range(file, offset, length, may_map, arena, bytes, err);
    graft_os_close(file);
    return status;
}

graft_status graft_write_bytes(graft_sink sink, graft_string bytes, graft_error *err) {
    return !bytes.size || sink.write(sink.user, bytes.data, bytes.size)
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_IO, "cannot write");
}

static graft_status copy_from(graft_os_file file, uint64_t offset, uint64_t length, graft_sink sink,
                              graft_error *err) {
    char block[COPY_BLOCK_SIZE];
    size_t got = 1;
    GRAFT_TRY(graft_os_check(graft_os_seek(file, offset), "copy it", err));
    for (uint64_t left = length; left && got; left -= got) {
        size_t wanted = (size_t)GRAFT_MIN(left, (uint64_t)sizeof block);
        GRAFT_TRY(graft_os_check(graft_os_read(file, block, wanted, &got), "copy it", err));
        GRAFT_TRY(graft_write_bytes(sink, (graft_string){block, got}, err));
    }
    return got || length == GRAFT_TO_THE_END ? GRAFT_OK : graft_fail(err, GRAFT_ERR_IO, "it ends too soon");
}

graft_status graft_copy_range(const char *path, uint64_t offset, uint64_t length, graft_sink sink,
                              graft_error *err) {
    graft_os_file file;
    GRAFT_TRY(graft_os_check(graft_os_open(path, &file), "copy it", err));
    graft_status status = copy_from(file, offset, length, sink, err);
    graft_os_close(file);
    return status;
}

graft_status graft_write_copy(void *path, graft_sink sink, graft_error *err) {
    return graft_copy_range(path, 0, GRAFT_TO_THE_END, sink, err);
}

static bool compare_next(void *file, const void *bytes, size_t size) {
    char block[COMPARE_BLOCK_SIZE];
    for (size_t done = 0, got; done < size; done += got)
        if (graft_os_read(*(graft_os_file *)file, block, GRAFT_MIN(size - done, sizeof block), &got) ||
            !got || memcmp(block, (const char *)bytes + done, got) != 0)
            return false;
    return true;
}

bool graft_file_holds(const char *path, graft_file_writer write, void *user) {
    graft_os_file file;
    char next;
    size_t extra;
    if (graft_facts_of(path).kind != GRAFT_FILE_REGULAR || graft_os_open(path, &file))
        return false;
    bool is_equal = write(user, (graft_sink){compare_next, &file}, NULL) == GRAFT_OK &&
                    !graft_os_read(file, &next, 1, &extra) && !extra;
    graft_os_close(file);
    return is_equal;
}
