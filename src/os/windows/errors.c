/* os.h for Windows: what error codes mean. */
#include "os/os.h"

#ifdef _WIN32
#include "os/windows/handle.h"

/* Common failures read as on other systems, and in the language of the rest of the message. */
static const struct {
    graft_os_error code;
    const char *meaning;
} meanings[] = {
    {ERROR_FILE_NOT_FOUND, "No such file or directory"},
    {ERROR_PATH_NOT_FOUND, "No such file or directory"},
    {ERROR_BAD_PATHNAME, "No such file or directory"},
    {ERROR_DIRECTORY, "Not a directory"},
    {ERROR_ACCESS_DENIED, "Permission denied"},
    {ERROR_FILE_EXISTS, "File exists"},
    {ERROR_ALREADY_EXISTS, "File exists"},
    {ERROR_DISK_FULL, "No space left on device"},
    {ERROR_HANDLE_DISK_FULL, "No space left on device"},
    {ERROR_FILENAME_EXCED_RANGE, "File name too long"},
    {ERROR_BROKEN_PIPE, "Broken pipe"},
    {ERROR_NO_DATA, "Broken pipe"},
    {ERROR_SHARING_VIOLATION, "Another program has the file open"},
    {ERROR_INVALID_NAME, "Windows does not allow such a name"},
    {ERROR_NO_UNICODE_TRANSLATION, "The name is not valid UTF-8"},
};

graft_status graft_os_check(graft_os_error code, const char *action, graft_error *err) {
    enum { LONGEST = 200 };
    wchar_t wide[LONGEST];
    char cause[3 * LONGEST];
    if (!code)
        return GRAFT_OK;
    for (size_t i = 0; i < GRAFT_COUNT(meanings); i++)
        if (meanings[i].code == code)
            return graft_fail(err, GRAFT_ERR_IO, "cannot %s: %s", action, meanings[i].meaning);
    DWORD size = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                    FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                NULL, (DWORD)code, 0, wide, LONGEST, NULL);
    while (size && wcschr(L". \r\n", wide[size - 1]))
        wide[--size] = L'\0';
    return size && graft_to_utf8(wide, cause, (int)sizeof cause)
               ? graft_fail(err, GRAFT_ERR_IO, "cannot %s: %s", action, cause)
               : graft_fail(err, GRAFT_ERR_IO, "cannot %s: error %d", action, code);
}
#endif
