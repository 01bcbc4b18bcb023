/* Matching names against the shell's patterns. */
#ifndef GRAFT_BASE_GLOB_H
#define GRAFT_BASE_GLOB_H

#include <stdbool.h>

/* As POSIX's fnmatch with no flags, but the same in every locale: characters are UTF-8, ranges go by code
 * point, and classes such as [:digit:] hold only ASCII. The time is at most the product of the lengths. */
bool graft_glob_matches(const char *pattern, const char *text);

#endif
