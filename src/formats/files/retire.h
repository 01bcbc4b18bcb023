/* Removing old models from a folder, without removing what another model may use. */
#ifndef GRAFT_FORMATS_FILES_RETIRE_H
#define GRAFT_FORMATS_FILES_RETIRE_H

#include "formats/format.h"

/* Adds to the save the removal of these models of its folder and of their data, as far as that is safe. It
 * comes after the new models have been added. */
graft_status graft_retire_models(graft_saving *saving, const graft_symbols *names, graft_error *err);

#endif
