/* The formats, and telling which of them a file has and whether it is text. */
#include "formats/format.h"

/* The wrappers come first, since they start much as a GraphDef does. */
static const graft_format *const formats[] = {&graft_savedmodel_format, &graft_metagraph_format,
                                              &graft_graphdef_format, &graft_onnx_format, NULL};

const char *graft_format_name(size_t index) {
    return index < GRAFT_COUNT(formats) - 1 ? formats[index]->name : NULL;
}

static void list_formats(graft_error *err) {
    for (size_t i = 0; formats[i]; i++)
        graft_error_append(err, "%s%s", i ? ", " : " ", formats[i]->name);
}

graft_status graft_format_named(const char *name, const graft_format **format, graft_error *err) {
    for (size_t i = 0; (*format = formats[i]); i++)
        if (name && !strcmp(name, (*format)->name))
            return GRAFT_OK;
    graft_fail(err, GRAFT_ERR_ARGUMENT, "there is no format \"%s\"; the formats are", name ? name : "");
    list_formats(err);
    return GRAFT_ERR_ARGUMENT;
}

/* Every binary model has such a byte among its first tags. Text seldom has any. */
static bool has_control_byte(const char *at, const char *end) {
    for (; at != end; at++)
        if ((unsigned char)*at < ' ' && (*at < '\t' || *at > '\r'))
            return true;
    return false;
}

/* Here and below, `only` is the format if it is known already. */
static const graft_format *binary_format(graft_string bytes, const graft_format *only) {
    const graft_format *each;
    for (size_t i = 0; (each = formats[i]); i++)
        if ((!only || only == each) && each->recognises(bytes))
            return each;
    return NULL;
}

/* The format with the field whose name is nearest. */
static const graft_format *text_format(graft_nearest *nearest, const graft_format *only) {
    const graft_format *best = NULL, *each;
    for (size_t i = 0; (each = formats[i]); i++) {
        const char *before = nearest->best.data;
        for (unsigned field = 0; (!only || only == each) && field < each->message->n_fields; field++)
            graft_nearest_offer(nearest, graft_str(each->message->fields[field].name));
        best = nearest->best.data != before ? each : best;
    }
    return best;
}

graft_status graft_detect_format(graft_string bytes, const graft_format **format, bool *is_text,
                                 graft_error *err) {
    const graft_format *only = *format;
    *is_text = false;
    if (!bytes.size)
        return only ? GRAFT_OK : graft_fail(err, GRAFT_ERR_INVALID, "the file is empty");
    graft_string first = graft_text_first_field(bytes);
    graft_nearest nearest = graft_nearest_to(first);
    const graft_format *as_text = text_format(&nearest, only), *as_binary = binary_format(bytes, only);
    /* A tag and a length can read as a line end and a comment, so a field's name alone does not tell. */
    *is_text = graft_string_equal(first, nearest.best)
                   ? !as_binary || !has_control_byte(bytes.data, first.data)
                   : !has_control_byte(bytes.data, bytes.data + bytes.size);
    if (*is_text && graft_text_is_blank(bytes))
        return graft_fail(err, GRAFT_ERR_INVALID, "the file is empty but for comments and white space");
    if (only)
        return GRAFT_OK;
    /* Reading any other text as the commonest format gives an error that says where and why it is none. */
    if (!first.size || nearest.distance > first.size / 2)
        as_text = &graft_graphdef_format;
    *format = *is_text ? as_text : as_binary;
    if (*format)
        return GRAFT_OK;
    graft_fail(err, GRAFT_ERR_INVALID, "not a model: it does not start like any of");
    list_formats(err);
    return GRAFT_ERR_INVALID;
}
