/* The options of partitioning. The command's flags and help, the passes' option names and the parser all come
 * from this table, so a new option is one row here. */
#ifndef GRAFT_SEGMENT_OPTIONS_H
#define GRAFT_SEGMENT_OPTIONS_H

/* A row has the name, what help calls the value (NULL for a flag), where the value goes, and the help.
 *
 * The value goes INTO(reader, field) of graft_partition_options or INTO_BACKEND(reader, field), by a reader
 * in options.c. One that needs the model or a file is LEFT_TO_CALLER. */
/* clang-format off */
#define GRAFT_PARTITION_OPTION_TABLE(OPTION)                                                                 \
    OPTION("ops", "LIST", INTO_BACKEND(read_text, ops), "the ops that the back end supports")                \
    OPTION("except", "LIST", INTO_BACKEND(read_text, except), "the only ops that it does not support")       \
    OPTION("backend", "FILE...", LEFT_TO_CALLER,                                                             \
           "back-end files, or names from `graft backends`, in priority order")                              \
    OPTION("name", "NAME", INTO_BACKEND(read_text, name),                                                    \
           "the name of the back end that --ops or --except describes (default)")                            \
    OPTION("stateful", NULL, INTO_BACKEND(read_flag, stateful),                                              \
           "let it take stateful ops where that is safe")                                                    \
    OPTION("engine", NULL, LEFT_TO_CALLER, "emit the runtime's engine nodes instead of portable calls")      \
    OPTION("strategy", "NAME", INTO(read_strategy, strategy),                                                \
           "fewest, or connected: only segments that data edges hold together (fewest)")                     \
    OPTION("pin", "LIST", INTO(read_pins, pins),                                                             \
           "names or globs that stay on the host; NAME=BACKEND allows only that back end")                   \
    OPTION("group", "LIST", INTO(read_groups, groups),                                                       \
           "nodes that stay together, as A+B+C; each may be a glob")                                         \
    OPTION("split-quantized", NULL, INTO(read_flag, split_quantized),                                        \
           "let an op be parted from its dequantize and quantize nodes")                                     \
    OPTION("min-size", "N", INTO(read_count, min_size),                                                      \
           "drop segments of fewer than N nodes, not counting constants and identities (1)")                 \
    OPTION("max-size", "N", INTO(read_limit, max_size), "split segments of more than N nodes")               \
    OPTION("max-weights", "BYTES", INTO(read_bytes, max_weight_bytes),                                       \
           "split segments that use more constant data, such as 64M")                                        \
    OPTION("max-segments", "N", INTO(read_limit, max_segments), "keep only the N largest segments")        \
    OPTION("max-activations", "BYTES", INTO(read_bytes, max_activation_bytes),                               \
           "split segments whose live tensors take more at their peak")                                      \
    OPTION("stages", "K", INTO(read_limit, stages),                                                          \
           "cut exactly K pipeline stages, so that the slowest is as fast as possible")                      \
    OPTION("balance", "WHAT", INTO(read_balance, balance), "what the stages even out: time or weights (time)") \
    OPTION("link", "BYTES", INTO(read_rate, link), "bytes a second between stages, or to a device, such as 2G")
/* clang-format on */

#define GRAFT_OPTION_NAME(name, value, target, help) ", " name

/* "ops, except, ...", for a pass's `options`. */
#define GRAFT_PARTITION_OPTION_NAMES (&GRAFT_PARTITION_OPTION_TABLE(GRAFT_OPTION_NAME)[sizeof ", " - 1])

#endif
