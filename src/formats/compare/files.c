/* Comparing the files that go with two models, byte for byte. */
#include "formats/compare/compare.h"

enum { BLOCK_SIZE = 1 << 18, MOST_FILES = 1 << 20 };

graft_status graft_pair_files(graft_comparison *c, graft_pairing *files, size_t side, const char *folder,
                              const char *name, graft_error *err) {
    graft_names pending = {0};
    GRAFT_NEED(GRAFT_PUSH(c->scratch, &pending, name));
    for (uint32_t at = 0; at < pending.count; at++) {
        const char *path = graft_join_path(c->scratch, folder, pending.items[at]);
        graft_names inside = {0};
        graft_file_facts facts;
        GRAFT_NEED(path);
        if (at == MOST_FILES)
            return graft_fail(err, GRAFT_ERR_LIMIT, "%s: there are more than %d files", folder, MOST_FILES);
        GRAFT_TRY(graft_blame(path, graft_os_check(graft_os_inspect(path, true, &facts), "read", err), err));
        GRAFT_NEED(facts.kind != GRAFT_FILE_REGULAR ||
                   graft_pair_up(c->scratch, files, side, graft_str(pending.items[at]), graft_str(path)));
        if (facts.kind == GRAFT_FILE_FOLDER)
            GRAFT_TRY(graft_list_folder(c->scratch, path, &inside, err));
        for (uint32_t i = 0; i < inside.count; i++) {
            const char *inner = graft_join_path(c->scratch, pending.items[at], inside.items[i]);
            GRAFT_NEED(inner && GRAFT_PUSH(c->scratch, &pending, inner));
        }
    }
    return GRAFT_OK;
}

/* *size is how many bytes are wanted, and then how many there were. */
static graft_status read_up_to(const char *path, uint64_t offset, size_t *size, char *bytes,
                               graft_error *err) {
    graft_os_file file;
    graft_os_error code = graft_os_open(path, &file);
    if (!code) {
        code = graft_os_seek(file, offset);
        code = code ? code : graft_os_read(file, bytes, *size, size);
        graft_os_close(file);
    }
    return graft_blame(path, graft_os_check(code, "read", err), err);
}

graft_status graft_read_range(const char *path, uint64_t offset, size_t size, char *bytes, graft_error *err) {
    size_t got = size;
    GRAFT_TRY(read_up_to(path, offset, &got, bytes, err));
    return got == size ? GRAFT_OK
                       : graft_fail(err, GRAFT_ERR_IO, "%s: a tensor could not be read in full", path);
}

static graft_status have_same_bytes(const graft_string *paths, char *blocks, bool *same, graft_error *err) {
    size_t sizes[2] = {BLOCK_SIZE, BLOCK_SIZE};
    *same = true;
    for (uint64_t offset = 0; *same && sizes[0] == BLOCK_SIZE; offset += BLOCK_SIZE) {
        for (size_t side = 0; side < 2; side++)
            GRAFT_TRY(read_up_to(paths[side].data, offset, &sizes[side], blocks + side * BLOCK_SIZE, err));
        *same = sizes[0] == sizes[1] && !memcmp(blocks, blocks + BLOCK_SIZE, sizes[0]);
    }
    return GRAFT_OK;
}

graft_status graft_compare_files(graft_comparison *c, const graft_pairing *files, graft_error *err) {
    char *blocks = NULL;
    for (uint32_t symbol = 1; symbol <= files->names.strings.count && !c->stopped; symbol++) {
        const graft_string *paths = &files->values.items[2 * (size_t)symbol];
        const char *name = graft_symbol_text(&files->names, symbol).data;
        bool same;
        if (!paths[0].data || !paths[1].data) {
            graft_note_difference(c, GRAFT_DIFFERS_IN_FILES, "file \"%s\" is only in the %s", name,
                                  graft_ordinal(!paths[0].data));
            continue;
        }
        GRAFT_NEED(blocks || GRAFT_ALLOC(c->scratch, blocks, 2 * (size_t)BLOCK_SIZE));
        GRAFT_TRY(have_same_bytes(paths, blocks, &same, err));
        if (!same)
            graft_note_difference(c, GRAFT_DIFFERS_IN_FILES, "file \"%s\" holds different data", name);
    }
    return GRAFT_OK;
}
