#ifndef GRAFT_ANALYSIS_AWAITED_H
#define GRAFT_ANALYSIS_AWAITED_H

#include "analysis/interface.h"
#include "analysis/live_nodes.h"

/* Feeding a tensor does not stop its node from running for those that wait for it. Once the cuts are known,
 * this makes such waits count where they lead to an effect and the given inputs suffice to run it. */
graft_status graft_keep_awaited_effects(graft_live_nodes *live, const graft_interface *interface,
                                        graft_error *err);

#endif
