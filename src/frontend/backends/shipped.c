#include "shipped.h"

static const char coreml[] = {
#include "backends/coreml.inc"
};
static const char nnapi[] = {
#include "backends/nnapi.inc"
};
static const char qnn[] = {
#include "backends/qnn.inc"
};
static const char rknpu[] = {
#include "backends/rknpu.inc"
};
static const char tensorrt[] = {
#include "backends/tensorrt.inc"
};

const front_description front_shipped[] = {{"coreml", coreml}, {"nnapi", nnapi},       {"qnn", qnn},
                                           {"rknpu", rknpu},   {"tensorrt", tensorrt}, {0}};

graft_status front_find_shipped(front_job *job, const char *name, const char *preface, graft_string *text) {
    const char *names = "";
    for (const front_description *each = front_shipped; each->name; each++) {
        *text = graft_str(each->text);
        if (!strcmp(each->name, name))
            return GRAFT_OK;
        names = front_format(job, "%s%s%s", names, *names ? ", " : "", each->name);
    }
    return graft_fail(&job->error, GRAFT_ERR_NOT_FOUND, "%s%sno description is named \"%s\"; graft has %s",
                      preface ? preface : "", preface ? ", and " : "", name, names);
}
