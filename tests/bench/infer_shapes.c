/* Prints the best CPU milliseconds of the shape analysis on a model that is in memory.
 * Usage: bench_infer_shapes REPEATS MODEL */
#include <graft/graft.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
    graft_graph *graph = NULL;
    graft_error err;
    double best = -1;
    if (argc != 3)
        return 2;
    graft_status status = graft_map_file(argv[2], NULL, &graph, &err);
    for (long left = strtol(argv[1], NULL, 10); status == GRAFT_OK && left > 0; left--) {
        graft_shapes *shapes;
        clock_t start = clock();
        status = graft_shapes_create(graph, &shapes, &err);
        if (status == GRAFT_OK)
            status = graft_shapes_check(shapes, &err);
        graft_shapes_destroy(shapes);
        double ms = 1e3 * (double)(clock() - start) / CLOCKS_PER_SEC;
        best = best < 0 || ms < best ? ms : best;
    }
    graft_graph_destroy(graph);
    if (status != GRAFT_OK)
        fprintf(stderr, "%s\n", err.message);
    else
        printf("%f\n", best);
    return status != GRAFT_OK;
}
