/* The graft command: picks the subcommand and turns its outcome into an exit status. */
#include "cli.h"

#include <errno.h>
#include <stdlib.h>

static void print_overview(FILE *stream) {
    fputs("graft simplifies ONNX and TensorFlow models, and cuts them into the fewest parts that a device "
          "can run.\n\n"
          "Usage: graft COMMAND MODEL [OPTIONS]\n\n"
          "From an exported model to a folder of stages, each for the device or for the host:\n"
          "  graft split model.onnx -o stages --simplify --backend qnn --dim batch=1\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; front_command_at(i); i++)
        fprintf(stream, "  %-10s %s\n", front_command_at(i)->name, front_command_at(i)->summary);
    fputs("\nMore examples:\n"
          "  graft info model.onnx\n"
          "  graft simplify model.onnx -o small.onnx\n"
          "  graft partition model.onnx --simplify --backend npu.json\n"
          "  graft split model.onnx -o pipeline --simplify --stages 4 --dim batch=1\n\n"
          "`graft COMMAND --help` shows a command's options, and `graft --version` the version.\n"
          "The exit status is 0, 1 for bad input or a failed job, and 2 for bad usage.\n",
          stream);
}

static graft_status run(front_job *job, int argc, char **argv) {
    bool help = !strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
    if (help && argc == 2) {
        print_overview(stdout);
        return GRAFT_OK;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("graft " GRAFT_VERSION);
        return GRAFT_OK;
    }
    FRONT_TRY(front_find_command(job, argv[help ? 2 : 1]));
    if (!help)
        FRONT_TRY(cli_parse_arguments(job, argc - 1, argv + 1, &help));
    if (help) {
        cli_describe_command(job->command, &job->text);
        return GRAFT_OK;
    }
    FRONT_TRY(cli_divert_report(job));
    cli_end_phase(job, NULL);
    cli_start_progress(job);
    return front_run(job);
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
    const front_host host = {.allocator = cli_allocator(),
                             .cancel = {cli_is_stopping, .progress = cli_note_progress},
                             .dump = cli_stream_sink(stderr),
                             .tell = cli_tell,
                             .show_activity = cli_show_activity,
                             .end_phase = cli_end_phase,
                             .end_pass = cli_end_pass,
                             .begin_writing = cli_begin_writing,
                             .trim_heap = cli_trim_heap,
                             .save = cli_save,
                             .lay_out = cli_lay_out};
    front_job job;
    front_job_init(&job, &host, &(cli_state){0});
    cli_watch_signals();
    graft_status status = run(&job, argc, argv);
    cli_die_if_stopping();
    cli_print_reports(&job);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == GRAFT_OK)
        status = graft_fail(&job.error, GRAFT_ERR_IO, "standard output: %s", strerror(errno));
    /* A command that has already said all there is to say leaves the message empty. */
    if (status != GRAFT_OK && job.error.message[0])
        fprintf(stderr, "graft: %s\n", job.error.message);
    if (job.misused)
        fprintf(stderr, "See `graft %s%s--help`.\n", job.command ? job.command->name : "",
                job.command ? " " : "");
    front_job_release(&job);
    return status == GRAFT_OK ? EXIT_SUCCESS : job.misused ? EXIT_BAD_USAGE : EXIT_BAD_INPUT;
}
