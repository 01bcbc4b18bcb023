/* The options that a job was given, as text. */
#include "job.h"

#include <ctype.h>

graft_status front_add_setting(front_job *job, const graft_option *option, const char *value) {
    bool is_list = option->value && !strcmp(option->value, "LIST");
    for (size_t i = 0; option->value && !strstr(option->value, "...") && i < job->setting_count; i++) {
        front_setting *earlier = &job->settings[i];
        if (earlier->name != option->name)
            continue;
        if (!is_list)
            return front_misuse(job, "--%s is given twice", option->name);
        earlier->value = front_format(job, "%s,%s", earlier->value, value);
        return front_check_memory(job);
    }
    if (job->setting_count == job->setting_capacity) {
        front_setting *grown = front_allocate(job, 2 * job->setting_count + 8, sizeof *grown);
        FRONT_NEED(job, grown);
        for (size_t i = 0; i < job->setting_count; i++)
            grown[i] = job->settings[i];
        job->settings = grown;
        job->setting_capacity = 2 * job->setting_count + 8;
    }
    job->settings[job->setting_count++] = (front_setting){option->name, value ? value : ""};
    return GRAFT_OK;
}

const char *front_value(const front_job *job, const char *name) {
    for (size_t i = 0; i < job->setting_count; i++)
        if (!strcmp(job->settings[i].name, name))
            return job->settings[i].value;
    return NULL;
}

graft_status front_required_value(front_job *job, const char *name, const char **value) {
    *value = front_value(job, name);
    return *value ? GRAFT_OK
                  : front_misuse(job, "%s needs %s--%s", job->command->name,
                                 strcmp(name, "output") ? "" : "-o or ", name);
}

graft_status front_read_count(front_job *job, const char *name, size_t *value) {
    if (graft_parse_count(name, front_value(job, name), value, &job->error) != GRAFT_OK)
        return front_misuse(job, "--%s", job->error.message);
    return GRAFT_OK;
}

graft_string *front_split_list(front_job *job, const char *list, size_t *count) {
    size_t size = list ? strlen(list) : 0;
    graft_string *items = front_allocate(job, size / 2 + 1, sizeof *items);
    char *copy = front_allocate(job, size + 1, 1);
    *count = 0;
    if (!items || !copy || !list)
        return items;
    memcpy(copy, list, size + 1);
    for (char *item = copy, *next; item < copy + size; item = next) {
        char *end = item + strcspn(item, ",");
        next = end + 1;
        *end = '\0';
        while (end > item && isspace((unsigned char)end[-1]))
            *--end = '\0';
        while (isspace((unsigned char)*item))
            item++;
        if (*item)
            items[(*count)++] = graft_str(item);
    }
    return items;
}
