#include "formats/foreign.h"

#include "base/error.h"
#include "base/text.h"

#include <stdio.h>

#define CHECKPOINT                                                                                           \
    "a TensorFlow checkpoint, which holds weights but no graph; give its .meta file or a SavedModel"
#define EXPORT_KERAS "; export it as a SavedModel with Keras's model.export"
#define WIDE_TEXT(encoding) encoding " text; save it as UTF-8"
#define MAGIC(offset, bytes, kind)                                                                           \
    { offset, bytes, sizeof(bytes) - 1, kind }

static const struct {
    size_t offset;
    const char *bytes;
    size_t size;
    const char *kind;
} magics[] = {
    MAGIC(0, "version https://git-lfs",
          "a Git LFS pointer, not the file itself; fetch that with `git lfs pull`"),
    MAGIC(0, "\xFF\xFE\0\0", WIDE_TEXT("UTF-32")),
    MAGIC(0, "\0\0\xFE\xFF", WIDE_TEXT("UTF-32")),
    MAGIC(0, "\xFF\xFE", WIDE_TEXT("UTF-16")),
    MAGIC(0, "\xFE\xFF", WIDE_TEXT("UTF-16")),
    MAGIC(2, "\0\0TFL3", "a TFLite model; give the SavedModel or GraphDef that it was converted from"),
    MAGIC(2, "\0\0ORTM",
          "a model in ONNX Runtime's own format; give the ONNX file that it was converted from"),
    MAGIC(0, "\x89HDF\r\n", "an HDF5 file, as Keras's .h5 models are" EXPORT_KERAS),
    MAGIC(0, "PK\3\4",
          "a zip archive, as Keras's .keras and PyTorch's .pt models are; unpack it, or export the model as "
          "a SavedModel or as ONNX"),
    MAGIC(0, "\x1F\x8B\x08", "a gzip archive; unpack it first"),
    MAGIC(257, "ustar", "a tar archive; unpack it first"),
    MAGIC(0, "GGUF", "a GGUF file, which holds weights but no graph"),
    MAGIC(0, "model_checkpoint_path:",
          "the list of a TensorFlow checkpoint's files; give the .meta file or a SavedModel"),
};

/* Without a byte-order mark, every other byte of ASCII text is zero. */
static bool is_unmarked_utf16(graft_string bytes) {
    enum { SAMPLE_SIZE = 16 };
    for (size_t i = 0; bytes.size >= SAMPLE_SIZE && i < SAMPLE_SIZE; i++)
        if (!bytes.data[i] != (i % 2 == (bytes.data[0] != 0)))
            return false;
    return bytes.size >= SAMPLE_SIZE;
}

static const char *kind_by_contents(graft_string bytes) {
    for (size_t i = 0; i < GRAFT_COUNT(magics); i++)
        if (bytes.size > magics[i].offset &&
            graft_starts_with(graft_string_from(bytes, magics[i].offset),
                              (graft_string){magics[i].bytes, magics[i].size}))
            return magics[i].kind;
    /* The footer of the table that a checkpoint's index is. */
    if (graft_ends_with(bytes, GRAFT_S("\x57\xFB\x80\x8B\x24\x75\x47\xDB")))
        return CHECKPOINT;
    if (is_unmarked_utf16(bytes))
        return WIDE_TEXT("UTF-16");
    graft_string text = graft_string_trim(bytes);
    if (graft_starts_with(text, GRAFT_S("<!")) || graft_starts_with(text, GRAFT_S("<html")))
        return "a web page; download the raw file instead";
    if (graft_starts_with(text, GRAFT_S("{")) && graft_ends_with(text, GRAFT_S("}")))
        return "JSON, as Keras and TensorFlow.js write, not protobuf text; export the model as a SavedModel";
    return NULL;
}

static bool exists_with(const char *path, const char *suffix) {
    char joined[FILENAME_MAX];
    return snprintf(joined, sizeof joined, "%s%s", path, suffix) < FILENAME_MAX && graft_exists(joined);
}

static bool is_named_as_shard(const char *name) {
    const char *extension = strrchr(name, '.');
    return extension && graft_starts_with(graft_str(extension), GRAFT_S(".data-")) &&
           strstr(extension, "-of-");
}

graft_status graft_spare_checkpoint(const char *path, graft_error *err) {
    const char *name = graft_file_name(path);
    if ((graft_ends_with(graft_str(name), GRAFT_S(".index")) || is_named_as_shard(name)) &&
        graft_exists(path))
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "it is a file of a TensorFlow checkpoint, which a model may not replace; save "
                          "under another name");
    return GRAFT_OK;
}

static const char *kind_by_name(const char *path) {
    const char *name = graft_file_name(path);
    if (!exists_with(path, ""))
        return exists_with(path, ".index") ? "the prefix of " CHECKPOINT : NULL;
    if (is_named_as_shard(name))
        return CHECKPOINT;
    if (!strcmp(name, "keras_metadata.pb") || !strcmp(name, "fingerprint.pb"))
        return "a SavedModel's side file, which holds no graph; give the folder";
    return NULL;
}

const char *graft_foreign_kind(const char *path, graft_string bytes) {
    const char *kind = kind_by_contents(bytes);
    return kind || !path ? kind : kind_by_name(path);
}

static bool holds_saved_model(const char *folder) {
    return exists_with(folder, "/" GRAFT_SAVED_MODEL_BINARY) ||
           exists_with(folder, "/" GRAFT_SAVED_MODEL_TEXT);
}

static bool is_named_as_model(graft_string name) {
    static const char *const endings[] = {".meta", ".pb", ".pbtxt", ".onnx"};
    for (size_t i = 0; i < GRAFT_COUNT(endings); i++)
        if (graft_ends_with(name, graft_str(endings[i])))
            return true;
    return false;
}

static graft_status describe_folder(graft_arena *arena, const char *folder, graft_error *err) {
    graft_names names;
    GRAFT_TRY(graft_list_folder(arena, folder, &names, err));
    if (!names.count)
        return graft_fail(err, GRAFT_ERR_INVALID, "it is an empty folder");
    const char *kind = "a folder without " GRAFT_SAVED_MODEL_BINARY " or " GRAFT_SAVED_MODEL_TEXT,
               *likely = NULL;
    for (uint32_t i = 0; i < names.count; i++) {
        graft_string name = graft_str(names.items[i]);
        const char *path = graft_join_path(arena, folder, name.data);
        GRAFT_NEED(path);
        if (graft_ends_with(name, GRAFT_S(".index")) || graft_string_is(name, "checkpoint"))
            kind = "the folder of " CHECKPOINT;
        if (graft_string_is(name, "model.weights.h5"))
            kind = "an unpacked Keras model" EXPORT_KERAS;
        if (holds_saved_model(path) || is_named_as_model(name))
            likely = path;
    }
    graft_fail(err, GRAFT_ERR_INVALID, "it is %s", kind);
    if (likely)
        graft_error_append(err, "; did you mean \"%s\"?", likely);
    return GRAFT_ERR_INVALID;
}

graft_status graft_find_saved_model(graft_arena *arena, const char **path, graft_error *err) {
    if (!holds_saved_model(*path))
        return describe_folder(arena, *path, err);
    /* With both there, TensorFlow reads the binary one. */
    const char *file = graft_join_path(
        arena, *path,
        exists_with(*path, "/" GRAFT_SAVED_MODEL_BINARY) ? GRAFT_SAVED_MODEL_BINARY : GRAFT_SAVED_MODEL_TEXT);
    GRAFT_NEED(file);
    *path = file;
    return GRAFT_OK;
}
