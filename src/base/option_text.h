/* Options' values from their text. Each function leaves the value alone if `text` is NULL, and otherwise may
 * fail with GRAFT_ERR_ARGUMENT and a message that starts with the option's name. */
#ifndef GRAFT_BASE_OPTION_TEXT_H
#define GRAFT_BASE_OPTION_TEXT_H

#include "graft/base.h"

/* The index of the text among `choices`, which end with NULL. */
graft_status graft_parse_choice(const char *name, const char *text, const char *const *choices, size_t *index,
                                graft_error *err);
graft_status graft_parse_flag(const char *name, const char *text, bool *value, graft_error *err);
/* As graft_parse_count, but above 0. */
graft_status graft_parse_limit(const char *name, const char *text, size_t *value, graft_error *err);

#endif
