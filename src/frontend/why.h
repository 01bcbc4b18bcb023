/* The answer to --why. */
#ifndef GRAFT_CLI_WHY_H
#define GRAFT_CLI_WHY_H

#include "cli.h"

/* How a path gets from one node to the next. */
typedef struct cli_hop {
    const char *kind;    /* "edge", "segment" or "order". */
    const char *segment; /* For "segment", the one that holds both nodes. */
} cli_hop;

typedef struct cli_why {
    const graft_string *names; /* The two, as they were given. NULL without --why. */
    graft_node_id nodes[2];
    graft_why answer;
    cli_hop *hops; /* Into each node of the path, from the second on. */
} cli_why;

graft_status cli_ask_why(cli_job *job, const graft_plan *plan, cli_why *why);
json_t *cli_why_as_json(cli_job *job, const cli_why *why);
void cli_describe_why(cli_job *job, const cli_why *why, cli_buffer *text);

/* One line of a path, after one for the nodes that were skipped before it. */
void cli_describe_step(cli_job *job, graft_node_id node, size_t skipped, const char *note, cli_buffer *text);

enum { CLI_MOST_STEPS = 9 };

#endif
