/* For the one pass that reads a file. */
#include "os/read.h"
