/* Whatever stops the loading or saving of a TensorFlow model, nothing is lost and nothing leaks. */
#include "folders.h"
#include "graphs.h"

#include "base/output.h"
#include "os/path.h"

#include <signal.h>
#include <stdio.h>

#ifndef _WIN32
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#ifdef __linux__
#include <sys/ptrace.h>
#endif

#define FLOAT(name) "attr { key: '" name "' value { type: DT_FLOAT } }"
#define FUNCTION                                                                                             \
    "function { signature { name: 'f' input_arg { name: 'p' type: DT_FLOAT } output_arg { name: 'q' type: "  \
    "DT_FLOAT } } node_def { name: 'n' op: 'Neg' input: 'p' " FLOAT(                                         \
        "T") "} ret { key: 'q' value: 'n:y:0' }}"
#define NODES                                                                                                \
    "node { name: 'x' op: 'Placeholder' " FLOAT("dtype") "} node { name: 'a' op: 'f' input: 'x' }"           \
                                                         "node { name: 'b' op: 'Exp' input: 'a' " FLOAT(     \
                                                             "T") "} library { " FUNCTION " }"
#define META_GRAPH                                                                                           \
    "meta_info_def { tags: 'serve' } graph_def { " NODES " } saver_def { restore_op_name: 'stale' }"         \
    "signature_def { key: 'run' value { inputs { key: 'in' value { name: 'x:0' } }"                          \
    "                                   outputs { key: 'out' value { name: 'b:0' } } } }"                    \
    "collection_def { key: 'variables' value { bytes_list { value: '\\n\\003x:0' } } }"                      \
    "collection_def { key: 'cond_context' value { bytes_list { value: '\\032\\003x:0' } } }"                 \
    "object_graph_def { concrete_functions { key: 'f' value {} } }"
#define SAVED_MODEL "meta_graphs { " META_GRAPH " }"

static graft_arena arena;

/* "model" to load, and "out", which holds another model and files of the user's. */
static void make_folders(void) {
    static const char *const folders[] = {"model", "model/variables", "model/assets",
                                          "out",   "out/variables",   "out/mine"};
    for (size_t i = 0; i < GRAFT_COUNT(folders); i++)
        assert_int_equal(graft_os_make_folder(folders[i], &(graft_rights){GRAFT_RIGHTS_AT_MOST, 0700}), 0);
    test_write_file("model/saved_model.pbtxt", SAVED_MODEL);
    test_write_file("model/variables/variables.index", "new index");
    test_write_file("model/variables/variables.data-00000-of-00001", "new weights");
    test_write_file("model/assets/words", "new words");
    test_write_file("out/saved_model.pb", "old message");
    test_write_file("out/fingerprint.pb", "old fingerprint");
    test_write_file("out/variables/variables.index", "old index");
    test_write_file("out/variables/variables.data-00000-of-00002", "old weights");
    test_write_file("out/mine/notes", "mine");
#ifdef _WIN32
    assert_int_equal(graft_os_hard_link("out/mine/notes", "out/link"),
                     0); /* A symbolic one needs a privilege. */
#else
    assert_int_equal(symlink("mine/notes", "out/link"), 0);
#endif
}

static void assert_unchanged(graft_string before) {
    assert_true(graft_string_equal(test_folder_state(".", true, &arena), before));
}

/* Edits the model, since one that is untouched is only copied. */
static graft_status rewrite(const char *source, const char *target, const graft_allocator *allocator) {
    graft_load_options options = {sizeof options, allocator};
    graft_backend backend = {sizeof backend, "all", .except = "Erf"};
    graft_partition_options partition = {sizeof partition, &backend, 1};
    graft_graph *graph;
    graft_plan *plan = NULL;
    graft_status status = graft_load_file(source, &options, &graph, &test_error);
    if (status == GRAFT_OK)
        status = graft_plan_create(graph, &partition, &plan, &test_error);
    if (status == GRAFT_OK)
        status = graft_plan_apply(plan, graph, &test_error);
    if (status == GRAFT_OK)
        status = graft_save_file(graph, target, &test_error);
    graft_plan_destroy(plan);
    graft_graph_destroy(graph);
    return status;
}

static void fail_each_allocation(const char *source, const char *target) {
    for (long attempt = 0;; attempt++) {
        graft_string before = test_folder_state(".", true, &arena);
        test_allocator counter;
        test_allocator_init(&counter);
        counter.successes_left = attempt / 2;
        counter.fails_once = attempt % 2;
        graft_status status = rewrite(source, target, &counter.allocator);
        assert_int_equal(counter.live_blocks, 0);
        if (status == GRAFT_OK && counter.successes_left >= 0) {
            assert_true(attempt > 0);
            return;
        }
        assert_fails(status, GRAFT_ERR_NO_MEMORY, "memory");
        assert_unchanged(before);
    }
}

static void lack_of_memory_changes_nothing(void **state) {
    (void)state;
    static const char *const jobs[][2] = {{"graph.pbtxt", "graph.pb"},
                                          {"graph.pb", "graph.pbtxt"},
                                          {"meta.pbtxt", "meta.pb"},
                                          {"meta.pb", "meta.pbtxt"},
                                          {"model", "out"},
                                          {"out", "new.pbtxt"},
                                          {"model", "model"}};
    make_folders();
    test_write_file("graph.pbtxt", NODES);
    test_write_file("meta.pbtxt", META_GRAPH);
    for (size_t i = 0; i < GRAFT_COUNT(jobs); i++)
        fail_each_allocation(jobs[i][0], jobs[i][1]);
}

static void a_full_disk_changes_nothing(void **state) {
    (void)state;
    static const char *const targets[] = {"new", "out", "model", "model/saved_model.pbtxt"};
    make_folders();
    graft_string before = test_folder_state(".", true, &arena);
    /* The first size stops a copy, the second the message. */
    for (size_t room = 5; room <= 50; room *= 10) {
        for (size_t i = 0; i < GRAFT_COUNT(targets); i++) {
            test_limit_file_size(room);
            graft_status status = rewrite("model", targets[i], NULL);
            test_limit_file_size(SIZE_MAX);
            assert_fails(status, GRAFT_ERR_IO, "cannot write: File too large");
            assert_unchanged(before);
        }
    }
}

static void set_mode(const char *path, int mode) {
#ifdef _WIN32
    fail_msg("%s cannot have mode %o", path, mode);
#else
    assert_int_equal(chmod(path, (mode_t)mode), 0);
#endif
}

static void what_is_read_only_stops_the_whole_save(void **state) {
    (void)state;
    static const char *const jobs[][2] = {{".", "new"},
                                          {"out", "out"},
                                          {"out/variables", "out"},
                                          {"out/variables/variables.index", "out"},
                                          {"model", "model"}};
    test_give_up_root();
    make_folders();
    for (size_t i = 0; i < GRAFT_COUNT(jobs); i++) {
        set_mode(jobs[i][0], 0500);
        graft_string before = test_folder_state(".", true, &arena);
        assert_fails(rewrite("model", jobs[i][1], NULL), GRAFT_ERR_IO, "Permission denied");
        assert_unchanged(before);
        set_mode(jobs[i][0], 0700);
    }
}

static void a_folder_is_replaced_where_no_stand_in_can_be_made(void **state) {
    (void)state;
    test_give_up_root();
    make_folders();
    set_mode(".", 0500);
    assert_ok(rewrite("model", "out", NULL));
    set_mode(".", 0700);
    assert_ok(rewrite("out", "new", NULL));
}

static void the_working_directory_can_be_the_target(void **state) {
    (void)state;
    make_folders();
    test_change_folder("out");
    assert_ok(rewrite("../model", ".", NULL));
    assert_true(graft_is_same_file(".", "../out") && graft_is_same_file("link", "mine/notes"));
    assert_ok(rewrite(".", "../new", NULL));
    assert_true(
        graft_string_equal(test_folder_state("..", true, &arena), test_folder_state("..", false, &arena)));
}

#ifdef __linux__
/* Stops a save at every system call. What the folder holds there is what a kill would leave. */
static int count_states(const char *target, const char *folder) {
    graft_string last = test_folder_state(folder, false, &arena);
    int status, states = 1;
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) || raise(SIGSTOP) || rewrite("model", target, NULL));
    assert_int_equal(waitpid(child, &status, 0), child);
    if (!WIFSTOPPED(status))
        skip();
    while (WIFSTOPPED(status)) {
        assert_true(ptrace(PTRACE_SYSCALL, child, NULL, NULL) == 0 && waitpid(child, &status, 0) == child);
        graft_string now = test_folder_state(folder, false, &arena);
        states += !graft_string_equal(now, last);
        last = now;
    }
    assert_int_equal(status, 0);
    return states;
}
#endif

static void a_kill_leaves_the_old_folder_or_the_new(void **state) {
    (void)state;
#ifdef __linux__
    make_folders();
    assert_int_equal(count_states("out", "out"), 2);
    assert_int_equal(count_states("new", "."), 2);
    assert_int_equal(count_states("model/saved_model.pbtxt", "model"), 2);
    assert_true(
        graft_string_equal(test_folder_state(".", true, &arena), test_folder_state(".", false, &arena)));
#else
    test_skip("only Linux can swap folders, and stop a child at each call");
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        in_folder(lack_of_memory_changes_nothing),
        in_folder(a_full_disk_changes_nothing),
        in_folder(what_is_read_only_stops_the_whole_save),
        in_folder(a_folder_is_replaced_where_no_stand_in_can_be_made),
        in_folder(the_working_directory_can_be_the_target),
        in_folder(a_kill_leaves_the_old_folder_or_the_new),
    };
    graft_arena_init(&arena, NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    graft_arena_release(&arena);
    return failed;
}
