/* The command line: parsing it by each command's tables, and the help that those give. */
#include "cli.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>

enum { MOST_OPTIONS = 48, FIRST_CODE = 256 };

const cli_option cli_output_options[] = {
    {"output", "OUT", "where to write (also -o); a name that ends in .pbtxt gives text"}, {0}};
const cli_option cli_json_options[] = {{"json", NULL, "print one JSON object instead of the report"}, {0}};
static const cli_option general_options[] = {
    {"timing", NULL, "print each phase's time on standard error"}, {"help", NULL, "show this help"}, {0}};

static const cli_option *option_at(const cli_command *command, size_t index) {
    const cli_option *const lists[] = {command->options[0], command->options[1], command->options[2],
                                       command->options[3], command->options[4], cli_load_options,
                                       general_options};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++)
        for (const cli_option *option = lists[i]; option && option->name; option++)
            if (index-- == 0)
                return option;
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

graft_status cli_parse_options(cli_job *job, int argc, char **argv, bool *help) {
    const cli_command *command = job->command;
    struct option table[MOST_OPTIONS + 1] = {{0}};
    const cli_option *option, *output = NULL, *open_ended = NULL;
    for (int i = 0; i < MOST_OPTIONS && (option = option_at(command, (size_t)i)); i++) {
        table[i] = (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                                   FIRST_CODE + i};
        output = strcmp(option->name, "output") ? output : option;
    }
    job->settings = cli_allocate(job, (size_t)argc, sizeof *job->settings);
    size_t operands = 0;
    opterr = 0;
    /* The leading dash hands over operands where they stand, so that more files can follow a "FILE..."
     * option. */
    for (int code;
         (code = getopt_long(argc, argv, output ? "-:ho:" : "-:h", table, NULL)) != -1 || optind < argc;) {
        const char *value = code == -1 ? argv[optind++] : optarg;
        option = code == 'o'          ? output
                 : code >= FIRST_CODE ? option_at(command, (size_t)(code - FIRST_CODE))
                                      : NULL;
        if (code == 'h' || (option && !strcmp(option->name, "help"))) {
            *help = true;
            return GRAFT_OK;
        }
        if (code == ':')
            return cli_misuse(job, "%s needs a value", argv[optind - 1]);
        if (code == '?')
            return unknown_option(job, argv[optind - 1]);
        if (option)
            open_ended = option->value && strstr(option->value, "...") ? option : NULL;
        if (!option && operands < command->operand_count)
            job->operands[operands++] = value;
        else if (option || open_ended)
            CLI_TRY(add_setting(job, option ? option : open_ended, value));
        else
            return cli_misuse(job, "unexpected \"%s\"; lists are comma-separated, without spaces", value);
    }
    return operands == command->operand_count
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
    const char *text = cli_value(job, name);
    char *end;
    if (!text)
        return GRAFT_OK;
    errno = 0;
    *value = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno)
        return cli_misuse(job, "--%s: expected a whole number, found \"%s\"", name, text);
    return GRAFT_OK;
}

graft_string *cli_split(cli_job *job, const char *list, size_t *count) {
    size_t size = list ? strlen(list) : 0;
    graft_string *items = cli_allocate(job, size / 2 + 1, sizeof *items);
    char *copy = memcpy(cli_allocate(job, size + 1, 1), list ? list : "", size), *rest;
    *count = 0;
    for (char *item = strtok_r(copy, ",", &rest); item; item = strtok_r(NULL, ",", &rest)) {
        char *end = item + strlen(item);
        while (end > item && isspace((unsigned char)end[-1]))
            *--end = '\0';
        while (isspace((unsigned char)*item))
            item++;
        if (*item)
            items[(*count)++] = graft_str(item);
    }
    return items;
}
