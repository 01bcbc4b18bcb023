/* The paths that a model is not saved to: those that promise another format, and those of other models'
 * files. */
#include "formats/files/retire.h"
#include "formats/foreign.h"
#include "formats/format.h"

/* A name that the source had is the user's own habit, unless the graph has since left its wrapper. */
static bool is_habit(const struct graft_model *model, const char *ending) {
    return model->path && graft_ends_in(model->path, ending) && (!model->wrapper || model->format->bare);
}

/* Refuses a name that promises another format. */
static graft_status check_name(const struct graft_model *model, const char *path, graft_error *err) {
    const graft_format *format = model->format;
    const bool is_onnx = format == &graft_onnx_format, is_saved_model = format == &graft_savedmodel_format;
    const struct {
        const char *ending, *title;
        bool fits;
    } known[] = {{GRAFT_SAVED_MODEL_BINARY, "a SavedModel", is_saved_model},
                 {GRAFT_SAVED_MODEL_TEXT, "a SavedModel", is_saved_model},
                 {".onnx", "ONNX", is_onnx},
                 {".onnx.pbtxt", "ONNX", is_onnx},
                 {".pb", "TensorFlow", !is_onnx},
                 {".meta", "a MetaGraph", format == &graft_metagraph_format},
                 {".onnxtxt", "ONNX's own text syntax"},
                 {".json", "JSON"},
                 {".tflite", "TFLite"},
                 {".ort", "ONNX Runtime's own format"},
                 {".keras", "Keras"},
                 {".h5", "HDF5"},
                 {".pt", "PyTorch"},
                 {".pth", "PyTorch"},
                 {".safetensors", "Safetensors"},
                 {".gguf", "GGUF"},
                 {".mlmodel", "Core ML"},
                 {".mlpackage", "Core ML"}};
    for (size_t i = 0; i < GRAFT_COUNT(known); i++) {
        const char *ending = known[i].ending;
        bool has_it = *ending == '.' ? graft_ends_in(path, ending) : !strcmp(graft_file_name(path), ending);
        if (has_it && !known[i].fits && !is_habit(model, ending))
            return graft_fail(
                err, GRAFT_ERR_ARGUMENT,
                "%s stands for %s, but the model's format is %s, and graft does not convert between "
                "formats; use another name, with %s or .pbtxt",
                ending, known[i].title, format->title, format->extension);
    }
    return GRAFT_OK;
}

/* A bare graph in a SavedModel's place would lose its signatures, and leave its variables unreachable. */
static graft_status spare_saved_model(const graft_graph *graph, const char *path, graft_error *err) {
    const char *name = graft_file_name(path);
    if (graph->model->format == &graft_savedmodel_format ||
        (strcmp(name, GRAFT_SAVED_MODEL_BINARY) != 0 && strcmp(name, GRAFT_SAVED_MODEL_TEXT) != 0) ||
        graft_facts_of(path).kind != GRAFT_FILE_REGULAR)
        return GRAFT_OK;
    graft_load_options options = {sizeof options, graph->arena.allocator, "savedmodel",
                                  .allow_incomplete = true};
    graft_graph *old;
    graft_status status = graft_map_file(path, &options, &old, NULL);
    graft_graph_destroy(old);
    GRAFT_NEED(status != GRAFT_ERR_NO_MEMORY);
    return status != GRAFT_OK
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_ARGUMENT,
                            "it is a SavedModel, which a %s may not replace; save under another name",
                            graph->model->format->title);
}

graft_status graft_check_output_path(const graft_graph *graph, const char *path, graft_error *err) {
    GRAFT_TRY(spare_saved_model(graph, path, err));
    GRAFT_TRY(graft_spare_checkpoint(path, err));
    GRAFT_TRY(check_name(graph->model, path, err));
    return graft_spare_data_file(path, graph->arena.allocator, err);
}
