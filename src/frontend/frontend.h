/* graft's jobs, for a host: the command, or the Python module. A job is one run of one command, such as
 * split.
 *
 * The host fills in a front_job, adds settings from the command's table of options, and calls front_run. Jobs
 * share nothing, print nothing and never exit, so any number may run at once on different graphs. */
#ifndef GRAFT_FRONTEND_FRONTEND_H
#define GRAFT_FRONTEND_FRONTEND_H

#include "graft/graft.h"
#include "text/buffer.h"

enum { FRONT_MOST_OPERANDS = 2 };

#define FRONT_TRY(call)                                                                                      \
    do {                                                                                                     \
        graft_status tried_ = (call);                                                                        \
        if (tried_ != GRAFT_OK)                                                                              \
            return tried_;                                                                                   \
    } while (0)

typedef struct front_job front_job;

typedef struct front_command {
    const char *name, *summary, *usage, *examples;
    size_t operand_count;
    /* Lists of options that end with one that has no name. Those of loading are always there. An option whose
     * value is "LIST" or ends in "..." may be repeated. */
    const graft_option *options[5];
    graft_status (*run)(front_job *job);
    void (*more_help)(front_buffer *text); /* May be NULL. */
    bool plans;          /* It also has the options of graft_partition_option and --simplify. */
    bool reads_no_model; /* Its operands may be left out, and it has no options of loading. */
} front_command;

typedef enum front_message {
    FRONT_WARNING, /* Probably a mistake. */
    FRONT_NOTE,    /* Something to know about the result. */
    FRONT_DETAIL,  /* A part of the coming error, which has no room for it. */
    FRONT_FAULT    /* A problem that `check` lists. */
} front_message;

/* What a job needs of its host. Any member may be zero. */
typedef struct front_host {
    const graft_allocator *allocator; /* For the job, and the graphs that it loads. */
    graft_cancel cancel;              /* For the same. */
    graft_sink dump;                  /* Where --dump goes. */
    void (*tell)(front_job *job, front_message kind, const char *line);
    /* What the job turns to, such as "saving". */
    void (*show_activity)(front_job *job, const char *what);
    /* `name` is NULL if the time since the last phase belongs to none. */
    void (*end_phase)(front_job *job, const char *name);
    /* The pass's line is in job->text by now. */
    void (*end_pass)(front_job *job, const graft_pass_report *report);
    /* From now on, the job must be stopped by `cancel`, so that it removes what it has half written. */
    void (*begin_writing)(front_job *job);
    /* Much has been freed that the next phase cannot use. */
    void (*trim_heap)(front_job *job);
    /* In place of graft_save_file. */
    graft_status (*save)(front_job *job, const graft_graph *graph, const char *path);
    /* Runs Graphviz. *svg must last for the job. */
    graft_status (*lay_out)(front_job *job, graft_string dot, graft_string *svg);
} front_host;

typedef struct front_setting {
    const char *name, *value;
} front_setting;

/* Bytes that stand in for the file of this name. */
typedef struct front_file {
    const char *name;
    graft_string bytes;
} front_file;

/* A back end that the host describes, under a name that --backend or a pass may give. */
typedef struct front_own_backend {
    const char *name;    /* "" stands for the one that --ops or --except describes. It takes only `hooks`. */
    const char *base;    /* A file or a built-in description to start from, or NULL. */
    graft_string keys;   /* A JSON object with keys of a back-end file, which replace those of `base`. */
    graft_backend hooks; /* Only its callbacks count. */
} front_own_backend;

struct front_job {
    /* ---- From the host ---- */
    const front_host *host;
    void *user;
    const front_command *command;
    const char *operands[FRONT_MOST_OPERANDS]; /* Paths, or what messages call the host's graphs. */
    /* The job loads these, unless it `borrows` the host's. Then it needs no -o, and the first graph ends as
     * it was, unless the job `edits` it and succeeds. */
    graft_graph *graphs[FRONT_MOST_OPERANDS];
    bool borrows, edits;
    bool gives_data; /* Fill `json` as well as `text`. With --json, there is only `json`. */
    const front_file *files;
    size_t file_count;
    const front_own_backend *backends;
    size_t backend_count;
    const graft_pass *passes; /* The host's own, for `run`. */
    size_t pass_count;

    /* ---- For the host ---- */
    front_buffer text, json;
    graft_error error; /* The message is empty if the report says it all. */
    bool misused;      /* The failure is one of usage. */
    bool has_verdict;  /* The failure is the answer of check or diff, and the report is whole. */

    /* ---- The job's own ---- */
    front_setting *settings; /* In the order given. */
    size_t setting_count, setting_capacity;
    graft_arena storage;
    graft_shapes *shapes;           /* Of the first graph, once front_shapes has made it. */
    bool has_no_shapes;             /* Inference has failed, and is not to be tried for each tensor. */
    struct front_lowering *lowered; /* See simplifying.c. */
    bool is_out_of_memory;          /* See job.h. */
};

/* ---- commands.c ---- */

/* By index from 0; NULL past the last. */
const front_command *front_command_at(size_t index);
const graft_option *front_option_at(const front_command *command, size_t index);
/* Sets job->command. */
graft_status front_find_command(front_job *job, const char *name);

/* ---- job.c ---- */

/* A job must not be moved after this. */
void front_job_init(front_job *job, const front_host *host, void *user);
graft_status front_run(front_job *job);
/* Destroys the graphs too, unless they are borrowed. */
void front_job_release(front_job *job);
/* Zeroed storage that lasts for the job; NULL when out of memory. */
void *front_allocate(front_job *job, size_t count, size_t item_size);
graft_status front_misuse(front_job *job, const char *format, ...) GRAFT_PRINTF(2);

/* ---- settings.c ---- */

/* `value` is borrowed, and NULL for a flag. */
graft_status front_add_setting(front_job *job, const graft_option *option, const char *value);
/* NULL if it was not given; "" for a flag. The parts of a repeated LIST are joined. */
const char *front_value(const front_job *job, const char *name);

#endif
