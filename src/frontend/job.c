/* A job's life: its storage, its transaction, and what it tells its host. */
#include "job.h"

#include <stdarg.h>
#include <stdlib.h>

void front_job_init(front_job *job, const front_host *host, void *user) {
    *job = (front_job){host, user};
    graft_arena_init(&job->storage, host->allocator);
}

graft_status front_run(front_job *job) {
    graft_transaction transaction = {0};
    if (job->borrows)
        transaction = graft_graph_begin(job->graphs[0]);
    graft_status status = job->command->run(job);
    if (front_check_memory(job) != GRAFT_OK) {
        status = GRAFT_ERR_NO_MEMORY;
        job->misused = job->has_verdict = false;
        job->text.size = job->json.size = 0;
    }
    graft_shapes_destroy(job->shapes);
    job->shapes = NULL;
    if (job->borrows)
        graft_graph_end(job->graphs[0], transaction, job->edits ? status : GRAFT_ERR_CANCELLED);
    return status;
}

void front_job_release(front_job *job) {
    for (size_t i = 0; !job->borrows && i < FRONT_MOST_OPERANDS; i++)
        graft_graph_destroy(job->graphs[i]);
    free(job->text.text);
    free(job->json.text);
    graft_arena_release(&job->storage);
}

void *front_allocate(front_job *job, size_t count, size_t item_size) {
    void *items = graft_arena_alloc(&job->storage, count, item_size);
    job->is_out_of_memory |= !items;
    return items ? memset(items, 0, count * item_size) : NULL;
}

graft_status front_out_of_memory(front_job *job) {
    job->is_out_of_memory = true;
    return graft_fail(&job->error, GRAFT_ERR_NO_MEMORY, "out of memory");
}

graft_status front_check_memory(front_job *job) {
    return job->is_out_of_memory || job->text.failed || job->json.failed ? front_out_of_memory(job)
                                                                         : GRAFT_OK;
}

graft_status front_misuse(front_job *job, const char *format, ...) {
    char message[sizeof job->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    job->misused = true;
    return graft_fail(&job->error, GRAFT_ERR_ARGUMENT, "%s", message);
}

void front_tell(front_job *job, front_message kind, const char *line) {
    if (job->host->tell && !job->is_out_of_memory)
        job->host->tell(job, kind, line);
}

void front_show_activity(front_job *job, const char *what) {
    if (job->host->show_activity)
        job->host->show_activity(job, what);
}

void front_end_phase(front_job *job, const char *name) {
    if (job->host->end_phase)
        job->host->end_phase(job, name);
}

graft_status front_begin_writing(front_job *job) {
    if (job->host->begin_writing)
        job->host->begin_writing(job);
    return front_check_memory(job);
}
