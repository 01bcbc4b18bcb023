/* Globs: by example, and against glibc's fnmatch. */
#include "base/glob.h"
#include "check.h"

#include <stdio.h>

static const struct glob_case {
    const char *name, *pattern, *matched, *unmatched;
} cases[] = {
    {"a star crosses slashes", "a*c", "a/b/c", "a/b/cd"},
    {"a star may be empty", "a**", "a", ""},
    {"a set", "*[Cc][Pp][Uu]*", "/device:CPU:0", "/device:GPU:0"},
    {"a negated range", "conv[!0-3]", "conv4", "conv3"},
    {"a class", "x[[:digit:]_]", "x7", "xa"},
    {"an escape", "a\\*", "a*", "ab"},
    {"a set that is not closed", "a[0", "a[0", "a0"},
    {"a character of two bytes", "caf?", "caf\xc3\xa9", "caf\xc3\xa9s"},
    {"a range of such characters", "[\xc3\xa0-\xe4\xb8\x80]", "\xc3\xa9", "\xe4\xb8\x81"},
    {"many stars", "*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b", "aaaaaaaaaaaaaaab",
     "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"},
};

static void check_case(void **state) {
    const struct glob_case *row = *state;
    assert_true(graft_glob_matches(row->pattern, row->matched));
    assert_false(graft_glob_matches(row->pattern, row->unmatched));
}

#ifdef __GLIBC__
#include <fnmatch.h>

static void compare(const char *pattern, const char *text) {
    if (graft_glob_matches(pattern, text) != !fnmatch(pattern, text, 0))
        fail_msg("\"%s\" on \"%s\"", pattern, text);
}

static void agrees_with_fnmatch(void **state) {
    static const char *const pieces[] = {"a",     "b",    "*",    "*",     "?",    "]",    "-",      "\\*",
                                         "[a-b]", "[!a]", "[^b]", "[]a-]", "[!]]", "[[*]", "[\\]b]", "[b-a]"};
    static const char *const classes[] = {"alnum", "alpha", "blank", "cntrl", "digit", "graph",
                                          "lower", "print", "punct", "space", "upper", "xdigit"};
    uint64_t seed = 1;
    (void)state;
    for (int round = 0; round < 50000; round++) {
        char pattern[64] = "", text[8] = "";
        for (int size = 0, left = (int)test_random(&seed, 5); left--;)
            size += snprintf(pattern + size, 8, "%s", pieces[test_random(&seed, GRAFT_COUNT(pieces))]);
        for (uint32_t left = test_random(&seed, 5); left--;)
            text[left] = "aabb*[]-"[test_random(&seed, 8)];
        compare(pattern, text);
    }
    for (size_t i = 0; i < GRAFT_COUNT(classes); i++)
        for (int letter = 1; letter < 128; letter++) {
            char pattern[16];
            snprintf(pattern, sizeof pattern, "[[:%s:]]", classes[i]);
            compare(pattern, (char[]){(char)letter, 0});
        }
}
#else
static void agrees_with_fnmatch(void **state) {
    (void)state;
    skip(); /* This is not glibc. */
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_fnmatch)};
    return run_table(cases, check_case) + cmocka_run_group_tests(tests, NULL, NULL);
}
