/* The memory of a model whose caller names no allocator. */
#ifndef GRAFT_OS_HEAP_H
#define GRAFT_OS_HEAP_H

#include "graft/base.h"

/* Small blocks come from malloc. Large ones are mapped on huge pages, grow without being copied, and go back
 * to the system when they are released. It has no state, and changes no setting of the process. NULL, which
 * means plain malloc, on a system that has no such pages. */
const graft_allocator *graft_os_heap(void);

#endif
