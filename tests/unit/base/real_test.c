/* Real numbers as text, whatever locale the host has set. */
#include "check.h"

#include <locale.h>
#include <stdlib.h>

static const struct locale_case {
    const char *name;
} locales[] = {{"C"}, {"de_DE.UTF-8"}, {"ps_AF.UTF-8"}}; /* A point, a comma, and a sign of two bytes. */

static void check_locale(void **state) {
    static const char *const exact[] = {"0.1", "-1.5e+300", "1e+100", "-0", "12", "-inf", "nan", "-nan"};
    static const char *const refused[] = {"", "1,5", "1\331\2535", "1.5.", "1..5", " 1", "1 ", ".", "1e"};
    const struct locale_case *row = *state;
    char buffer[GRAFT_NUMBER_SIZE];
    double value;
    if (!setlocale(LC_NUMERIC, row->name)) {
        assert_null(getenv("LOCPATH")); /* tests/run makes the locales, and points this at them. */
        skip();
    }
    for (size_t i = 0; i < GRAFT_COUNT(exact); i++) {
        assert_true(graft_parse_real(graft_str(exact[i]), false, &value));
        assert_text(graft_format_real(buffer, value, false), exact[i]);
    }
    for (size_t i = 0; i < GRAFT_COUNT(refused); i++)
        assert_false(graft_parse_real(graft_str(refused[i]), false, &value));
    assert_true(graft_parse_real(GRAFT_S(".25"), true, &value) && value == 0.25);
    assert_true(graft_parse_real(GRAFT_S("0.1"), true, &value) && value == 0x1.99999ap-4);
    assert_text(graft_format_real(buffer, value, true), "0.1");
}

int main(void) {
    return run_table(locales, check_locale);
}
