#include "graft/cost.h"

#include <stdio.h>

/* Three digits, in the largest unit that leaves a whole part. */
graft_duration graft_duration_of(double seconds) {
    static const char units[][3] = {"us", "ms", "s"};
    size_t unit = 0;
    double amount = seconds * 1e6;
    for (; amount >= 999.5 && unit < 2; unit++)
        amount /= 1000;
    graft_duration duration;
    snprintf(duration.text, sizeof duration.text, amount >= 999.5 && amount < 1e18 ? "%.0f %s" : "%.3g %s",
             amount, units[unit]);
    return duration;
}
