/* The graft command: picks the subcommand and turns its outcome into an exit status. */
#include "frontend/cli.h"

#include <errno.h>
#include <stdlib.h>

static const cli_command *const commands[] = {
    &cli_simplify_command, &cli_partition_command, &cli_draw_command,     &cli_run_command,
    &cli_split_command,    &cli_extract_command,   &cli_diff_command,     &cli_convert_command,
    &cli_info_command,     &cli_check_command,     &cli_backends_command, NULL};

static void print_overview(FILE *stream) {
    fputs("graft cuts and rewrites dataflow graphs.\n\nUsage: graft COMMAND MODEL [OPTIONS]\n\nCommands:\n",
          stream);
    for (size_t i = 0; commands[i]; i++)
        fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  graft partition frozen.pb -o out.pb --except Softmax,MaxPool\n"
          "  graft run model.pb -o out.pb --passes sort,dedupe-control\n"
          "  graft info model.pb\n\n"
          "`graft COMMAND --help` shows a command's options, and `graft --version` the version.\n"
          "The exit status is 0, 1 for bad input or a failed job, and 2 for bad usage.\n",
          stream);
}

static graft_status find_command(cli_job *job, const char *name) {
    graft_nearest nearest = graft_nearest_to(graft_str(name));
    for (size_t i = 0; (job->command = commands[i]); i++) {
        if (!strcmp(job->command->name, name))
            return GRAFT_OK;
        graft_nearest_offer(&nearest, graft_str(job->command->name));
    }
    return cli_misuse(job, "there is no command \"%s\"; did you mean \"%.*s\"?", name,
                      GRAFT_FMT(nearest.best));
}

static graft_status run(cli_job *job, int argc, char **argv) {
    bool help = !strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
    if (help && argc == 2) {
        print_overview(stdout);
        return GRAFT_OK;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("graft " GRAFT_VERSION);
        return GRAFT_OK;
    }
    CLI_TRY(find_command(job, argv[help ? 2 : 1]));
    if (!help)
        CLI_TRY(cli_parse_options(job, argc - 1, argv + 1, &help));
    if (help) {
        cli_print_help(job->command);
        return GRAFT_OK;
    }
    CLI_TRY(cli_divert_report(job));
    cli_end_phase(job, NULL);
    cli_show_activity("loading");
    return job->command->run(job);
}

int main(int argc, char **argv) {
    if (!process_start(&argc, &argv)) {
        fputs("graft: the command line cannot be read as Unicode\n", stderr);
        return EXIT_BAD_USAGE;
    }
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_BAD_USAGE;
    }
    cli_job job = {.allocator = cli_allocator()};
    graft_arena_init(&job.storage, NULL);
    cli_watch_signals();
    graft_status status = run(&job, argc, argv);
    cli_show_activity(NULL);
    cli_die_if_stopping();
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == GRAFT_OK)
        status = graft_fail(&job.error, GRAFT_ERR_IO, "standard output: %s", strerror(errno));
    /* A command that has already said all there is to say leaves the message empty. */
    if (status != GRAFT_OK && job.error.message[0])
        fprintf(stderr, "graft: %s\n", job.error.message);
    if (job.misused)
        fprintf(stderr, "See `graft %s%s--help`.\n", job.command ? job.command->name : "",
                job.command ? " " : "");
    graft_shapes_destroy(job.shapes);
    for (size_t i = 0; i < MOST_OPERANDS; i++)
        graft_graph_destroy(job.graphs[i]);
    graft_arena_release(&job.storage);
    return status == GRAFT_OK ? EXIT_SUCCESS : job.misused ? EXIT_BAD_USAGE : EXIT_BAD_INPUT;
}
