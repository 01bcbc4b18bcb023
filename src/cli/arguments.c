/* The command line: parsing it by each command's tables, and the help that those give. */
#include "cli.h"

static const graft_option general_options[] = {{"timing", NULL, "print each phase's time on standard error"},
                                               {"help", NULL, "show this help"}};

static const graft_option *option_at(const front_command *command, size_t index) {
    const graft_option *option = front_option_at(command, index);
    if (option)
        return option;
    size_t past = 0;
    while (past < index && !front_option_at(command, index - past - 1))
        past++;
    return past < sizeof general_options / sizeof general_options[0] ? &general_options[past] : NULL;
}

void cli_describe_command(const front_command *command, front_buffer *text) {
    front_put_format(text, "graft %s: %s\n\nUsage: graft %s %s\n\nExamples:\n%s\nOptions:\n", command->name,
                     command->summary, command->name, command->usage, command->examples);
    const graft_option *option;
    for (size_t i = 0; (option = option_at(command, i)); i++)
        front_put_format(text, "  --%s %-*s %s\n", option->name, 21 - (int)strlen(option->name),
                         option->value ? option->value : "", option->help);
    if (command->more_help)
        command->more_help(text);
}

static graft_status unknown_option(front_job *job, const char *given) {
    graft_string name = graft_str(given + strspn(given, "-"));
    name.size = strcspn(name.data, "=");
    graft_nearest nearest = graft_nearest_to(name);
    for (size_t i = 0; option_at(job->command, i); i++)
        graft_nearest_offer(&nearest, graft_str(option_at(job->command, i)->name));
    return front_misuse(job, "%s has no option %s; did you mean --%.*s?", job->command->name, given,
                        GRAFT_FMT(nearest.best));
}

/* The option of this name, or else the only one that starts so. */
static const graft_option *find_option(const front_command *command, graft_string name) {
    const graft_option *option, *found = NULL;
    size_t matches = 0;
    for (size_t i = 0; (option = option_at(command, i)); i++) {
        if (strncmp(option->name, name.data, name.size) != 0)
            continue;
        if (!option->name[name.size])
            return option;
        found = option;
        matches++;
    }
    return matches == 1 ? found : NULL;
}

/* Reads "--name", "--name=VALUE", "-h", "-o" or "-oVALUE". *value is NULL if the word has none. */
static graft_status read_option(front_job *job, const char *word, const graft_option **option,
                                const char **value) {
    if (word[1] == '-') {
        graft_string name = {word + 2, strcspn(word + 2, "=")};
        *option = find_option(job->command, name);
        *value = name.data[name.size] ? name.data + name.size + 1 : NULL;
    } else {
        const char *name = word[1] == 'o' ? "output" : word[1] == 'h' ? "help" : NULL;
        *option = name ? find_option(job->command, graft_str(name)) : NULL;
        *option = *option && !strcmp((*option)->name, name) ? *option : NULL; /* Not --outputs. */
        *value = word[2] ? word + 2 : NULL;
    }
    return *option && ((*option)->value || !*value) ? GRAFT_OK : unknown_option(job, word);
}

/* These are getopt_long's rules, which Microsoft's C library lacks. */
graft_status cli_parse_arguments(front_job *job, int argc, char **argv, bool *help) {
    const front_command *command = job->command;
    const graft_option *open_ended = NULL; /* More files may follow a "FILE..." option. */
    bool options_ended = false;
    size_t operands = 0;

    for (int i = 1; i < argc; i++) {
        const char *word = argv[i], *value = NULL;
        const graft_option *option = NULL;
        if (options_ended || word[0] != '-' || !word[1]) {
            if (operands < command->operand_count)
                job->operands[operands++] = word;
            else if (open_ended)
                FRONT_TRY(front_add_setting(job, open_ended, word));
            else
                return front_misuse(job, "unexpected \"%s\"; lists are comma-separated, without spaces",
                                    word);
            continue;
        }
        if ((options_ended = !strcmp(word, "--")))
            continue;
        FRONT_TRY(read_option(job, word, &option, &value));
        if ((*help = !strcmp(option->name, "help")))
            return GRAFT_OK;
        if (option->value && !value && !(value = argv[++i]))
            return front_misuse(job, "%s needs a value", word);
        open_ended = option->value && strstr(option->value, "...") ? option : NULL;
        FRONT_TRY(front_add_setting(job, option, value));
    }
    return operands == command->operand_count || command->reads_no_model
               ? GRAFT_OK
               : front_misuse(job, "usage: graft %s %s", command->name, command->usage);
}
