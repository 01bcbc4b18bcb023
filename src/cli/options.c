/* The command line: parsing it by each command's tables, and the help that those give. */
#include "frontend/cli.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

const cli_option cli_output_options[] = {
    {"output", "OUT", "where to write (also -o); a name that ends in .pbtxt gives text"}, {0}};
const cli_option cli_json_options[] = {{"json", NULL, "print one JSON object instead of the report"}, {0}};
static const cli_option general_options[] = {
    {"timing", NULL, "print each phase's time on standard error"}, {"help", NULL, "show this help"}, {0}};

static const cli_option *option_at(const cli_command *command, size_t index) {
    const cli_option *const lists[] = {command->options[0], command->options[1],
                                       command->options[2], command->options[3],
                                       command->options[4], command->reads_no_model ? NULL : cli_load_options,
                                       general_options};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++) {
        for (const cli_option *option = lists[i]; option && option->name; option++)
            if (index-- == 0)
                return option;
        for (size_t at = 0; i == 0 && command->plans && graft_partition_option(at); at++)
            if (index-- == 0)
                return graft_partition_option(at);
        if (i == 0 && command->plans && index-- == 0)
            return cli_times_options;
        for (const cli_option *option = cli_simplify_options; i == 0 && command->plans && option->name;
             option++)
            if (index-- == 0)
                return option;
    }
    return NULL;
}

graft_status cli_misuse(cli_job *job, const char *format, ...) {
    char message[sizeof job->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    job->misused = true;
    return graft_fail(&job->error, GRAFT_ERR_ARGUMENT, "%s", message);
}

void cli_print_help(const cli_command *command) {
    printf("graft %s: %s\n\nUsage: graft %s %s\n\nOptions:\n", command->name, command->summary, command->name,
           command->usage);
    const cli_option *option;
    for (size_t i = 0; (option = option_at(command, i)); i++)
        printf("  --%s %-*s %s\n", option->name, 18 - (int)strlen(option->name),
               option->value ? option->value : "", option->help);
    printf("\nExamples:\n%s", command->examples);
    if (command->more_help)
        command->more_help();
}

static graft_status unknown_option(cli_job *job, const char *given) {
    graft_string name = graft_str(given + strspn(given, "-"));
    name.size = strcspn(name.data, "=");
    graft_nearest nearest = graft_nearest_to(name);
    for (size_t i = 0; option_at(job->command, i); i++)
        graft_nearest_offer(&nearest, graft_str(option_at(job->command, i)->name));
    return cli_misuse(job, "%s has no option %s; did you mean --%.*s?", job->command->name, given,
                      GRAFT_FMT(nearest.best));
}

static graft_status add_setting(cli_job *job, const cli_option *option, const char *value) {
    bool is_list = option->value && !strcmp(option->value, "LIST");
    for (size_t i = 0; option->value && !strstr(option->value, "...") && i < job->setting_count; i++) {
        cli_setting *earlier = &job->settings[i];
        if (earlier->name != option->name)
            continue;
        if (!is_list)
            return cli_misuse(job, "--%s is given twice", option->name);
        earlier->value = cli_format(job, "%s,%s", earlier->value, value);
        return GRAFT_OK;
    }
    job->settings[job->setting_count++] = (cli_setting){option->name, value ? value : ""};
    return GRAFT_OK;
}

/* The option of this name, or else the only one that starts so. */
static const cli_option *find_option(const cli_command *command, graft_string name) {
    const cli_option *option, *found = NULL;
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
static graft_status read_option(cli_job *job, const char *word, const cli_option **option,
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
graft_status cli_parse_options(cli_job *job, int argc, char **argv, bool *help) {
    const cli_command *command = job->command;
    const cli_option *open_ended = NULL; /* More files may follow a "FILE..." option. */
    bool options_ended = false;
    size_t operands = 0;
    job->settings = cli_allocate(job, (size_t)argc, sizeof *job->settings);
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i], *value = NULL;
        const cli_option *option = NULL;
        if (options_ended || word[0] != '-' || !word[1]) {
            if (operands < command->operand_count)
                job->operands[operands++] = word;
            else if (open_ended)
                CLI_TRY(add_setting(job, open_ended, word));
            else
                return cli_misuse(job, "unexpected \"%s\"; lists are comma-separated, without spaces", word);
            continue;
        }
        if ((options_ended = !strcmp(word, "--")))
            continue;
        CLI_TRY(read_option(job, word, &option, &value));
        if ((*help = !strcmp(option->name, "help")))
            return GRAFT_OK;
        if (option->value && !value && !(value = argv[++i]))
            return cli_misuse(job, "%s needs a value", word);
        open_ended = option->value && strstr(option->value, "...") ? option : NULL;
        CLI_TRY(add_setting(job, option, value));
    }
    return operands == command->operand_count || command->reads_no_model
               ? GRAFT_OK
               : cli_misuse(job, "usage: graft %s %s", command->name, command->usage);
}

const char *cli_value(cli_job *job, const char *name) {
    for (size_t i = 0; i < job->setting_count; i++)
        if (!strcmp(job->settings[i].name, name))
            return job->settings[i].value;
    return NULL;
}

graft_status cli_required(cli_job *job, const char *name, const char **value) {
    *value = cli_value(job, name);
    return *value ? GRAFT_OK
                  : cli_misuse(job, "%s needs %s--%s", job->command->name,
                               strcmp(name, "output") ? "" : "-o or ", name);
}

graft_status cli_count(cli_job *job, const char *name, size_t *value) {
    if (graft_parse_count(name, cli_value(job, name), value, &job->error) != GRAFT_OK)
        return cli_misuse(job, "--%s", job->error.message);
    return GRAFT_OK;
}

graft_string *cli_split(cli_job *job, const char *list, size_t *count) {
    size_t size = list ? strlen(list) : 0;
    graft_string *items = cli_allocate(job, size / 2 + 1, sizeof *items);
    char *copy = memcpy(cli_allocate(job, size + 1, 1), list ? list : "", size);
    *count = 0;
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
