/* The answer to --why. */
#ifndef GRAFT_FRONTEND_WHY_H
#define GRAFT_FRONTEND_WHY_H

#include "../job.h"

/* How a path gets from one node to the next. */
typedef struct front_hop {
    const char *kind;    /* "edge", "segment" or "order". */
    const char *segment; /* For "segment", the one that holds both nodes. */
} front_hop;

typedef struct front_why {
    const graft_string *names; /* The two, as they were given. NULL without --why. */
    graft_node_id nodes[2];
    graft_why answer;
    front_hop *hops; /* Into each node of the path, from the second on. */
} front_why;

graft_status front_ask_why(front_job *job, const graft_plan *plan, front_why *why);
json_t *front_why_as_json(front_job *job, const front_why *why);
void front_describe_why(front_job *job, const front_why *why, front_buffer *text);

/* One line of a path, after one for the nodes that were skipped before it. */
void front_describe_step(front_job *job, graft_node_id node, size_t skipped, const char *note,
                         front_buffer *text);

enum { FRONT_MOST_STEPS = 9 };

#endif
