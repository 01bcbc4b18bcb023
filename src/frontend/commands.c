/* The commands, and the options of each. The command's flags and Python's keywords both come from here. */
#include "job.h"

extern const front_command front_freeze_command, front_simplify_command, front_partition_command,
    front_draw_command, front_run_command, front_split_command, front_extract_command, front_diff_command,
    front_convert_command, front_info_command, front_check_command, front_backends_command;

const front_command *front_command_at(size_t index) {
    static const front_command *const commands[] = {
        &front_split_command,   &front_simplify_command, &front_partition_command, &front_info_command,
        &front_draw_command,    &front_backends_command, &front_freeze_command,    &front_run_command,
        &front_extract_command, &front_diff_command,     &front_convert_command,   &front_check_command};
    return index < sizeof commands / sizeof commands[0] ? commands[index] : NULL;
}

graft_status front_find_command(front_job *job, const char *name) {
    graft_nearest nearest = graft_nearest_to(graft_str(name));
    for (size_t i = 0; (job->command = front_command_at(i)); i++) {
        if (!strcmp(job->command->name, name))
            return GRAFT_OK;
        graft_nearest_offer(&nearest, graft_str(job->command->name));
    }
    return front_misuse(job, "there is no command \"%s\"; did you mean \"%.*s\"?", name,
                        GRAFT_FMT(nearest.best));
}

const graft_option front_output_options[] = {
    {"output", "OUT", "where to write (also -o); a name that ends in .pbtxt gives text"}, {0}};
const graft_option front_json_options[] = {{"json", NULL, "print one JSON object instead of the report"},
                                           {0}};

/* If the list is too short, its length is taken from *index. */
static const graft_option *in_list(const graft_option *list, size_t *index) {
    for (; list && list->name; list++)
        if ((*index)-- == 0)
            return list;
    return NULL;
}

static const graft_option *in_planning(size_t *index) {
    for (size_t at = 0; graft_partition_option(at); at++)
        if ((*index)-- == 0)
            return graft_partition_option(at);
    const graft_option *option = in_list(front_times_options, index);
    option = option ? option : in_list(front_simplify_options, index);
    return option ? option : in_list(front_rewrite_options, index);
}

const graft_option *front_option_at(const front_command *command, size_t index) {
    const graft_option *option = in_list(command->options[0], &index);
    if (!option && command->plans)
        option = in_planning(&index);
    for (size_t i = 1; !option && i < sizeof command->options / sizeof command->options[0]; i++)
        option = in_list(command->options[i], &index);
    return option || command->reads_no_model ? option : in_list(front_load_options, &index);
}
