/* The back-end descriptions that ship with graft: the JSON files of this folder, which the build embeds. */
#ifndef GRAFT_FRONTEND_BACKENDS_SHIPPED_H
#define GRAFT_FRONTEND_BACKENDS_SHIPPED_H

#include "../job.h"

typedef struct front_description {
    const char *name, *text;
} front_description;

/* It ends with one that has no name. */
extern const front_description front_shipped[];

/* The text of a description that ships with graft. `preface`, which may be NULL, starts the error. */
graft_status front_find_shipped(front_job *job, const char *name, const char *preface, graft_string *text);

#endif
