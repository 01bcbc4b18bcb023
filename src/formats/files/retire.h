/* Removing old models from a folder, and replacing files, without losing what another model may use. */
#ifndef GRAFT_FORMATS_FILES_RETIRE_H
#define GRAFT_FORMATS_FILES_RETIRE_H

#include "formats/format.h"

/* Adds to the save the removal of these models of its folder and of their data, as far as that is safe. It
 * comes after the new models have been added. */
graft_status graft_retire_models(graft_saving *saving, const graft_symbols *names, graft_error *err);

/* Looks for NAME.data, NAME.1.data and so on, before the model NAME is saved. A new one is numbered after the
 * last, so that a stale copy of an old model finds no file at all, rather than other weights. */
graft_status graft_find_earlier_data(graft_saving *saving, const char *name, graft_error *err);

/* Adds to the save the removal of those of them that only the replaced model used. It comes after the new
 * model has been added. */
graft_status graft_retire_earlier_data(graft_saving *saving, const char *name, graft_error *err);

/* Fails if a model in the file's folder, or in one around it, keeps data in that file. A file with a model's
 * own extension is taken for a model, so that an everyday save loads nothing. */
graft_status graft_spare_data_file(const char *path, const graft_allocator *allocator, graft_error *err);

#endif
