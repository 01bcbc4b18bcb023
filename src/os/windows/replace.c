/* os.h for Windows: renaming and removing, also of files that are open or mapped.
 *
 * NTFS since Windows 10 can do both as POSIX does. Elsewhere a file in use can be renamed but not replaced,
 * and it keeps its name until its last user lets go. So there it first steps aside to a hidden name. */
#include "os/os.h"

#ifdef _WIN32
#include "os/file_set.h"
#include "os/windows/handle.h"

#include <inttypes.h>
#include <stdio.h>

/* Headers declare these only to programs that give up older systems. */
enum { DISPOSITION_INFO_EX = 21, RENAME_INFO_EX = 22 };
enum { REPLACE_OR_DELETE = 0x1, POSIX_SEMANTICS = 0x2, IGNORE_READ_ONLY = 0x10 };

typedef struct rename_info {
    DWORD flags;
    HANDLE root;
    DWORD size;
    graft_wide_path name;
} rename_info;

static bool set_information(const graft_wide_path *path, int kind, void *info, DWORD size) {
    HANDLE file = graft_open_wide(path, DELETE, FILE_FLAG_OPEN_REPARSE_POINT);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    bool is_done = SetFileInformationByHandle(file, (FILE_INFO_BY_HANDLE_CLASS)kind, info, size);
    CloseHandle(file);
    return is_done;
}

static graft_os_error move(const graft_wide_path *from, const graft_wide_path *to, DWORD flags) {
    return graft_outcome(MoveFileExW(from->text, to->text, flags));
}

static bool may_be_in_use(graft_os_error code, const graft_wide_path *path) {
    /* A failure to get the attributes sets every bit. */
    return (code == ERROR_ACCESS_DENIED || code == ERROR_SHARING_VIOLATION ||
            code == ERROR_USER_MAPPED_FILE) &&
           !(GetFileAttributesW(path->text) & FILE_ATTRIBUTE_DIRECTORY);
}

static graft_os_error step_aside(const graft_wide_path *path, graft_wide_path *aside) {
    char name[48];
    *aside = *path;
    wchar_t *start = wcsrchr(aside->text, L'\\') + 1;
    snprintf(name, sizeof name, GRAFT_HIDDEN_MARK "%" PRIx64 ".old", graft_os_unique_number());
    return MultiByteToWideChar(CP_UTF8, 0, name, -1, start, (int)(aside->text + GRAFT_LONGEST_PATH - start))
               ? move(path, aside, 0)
               : ERROR_FILENAME_EXCED_RANGE;
}

static void remove_when_unused(const graft_wide_path *path) {
    HANDLE file = graft_open_wide(path, DELETE, FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_DELETE_ON_CLOSE);
    if (file != INVALID_HANDLE_VALUE)
        CloseHandle(file);
}

graft_os_error graft_os_rename(const char *from, const char *to) {
    graft_wide_path source, aside;
    rename_info target = {REPLACE_OR_DELETE | POSIX_SEMANTICS};
    graft_os_error code = (graft_os_error)graft_widen(from, &source);
    if (code || (code = (graft_os_error)graft_widen(to, &target.name)))
        return code;
    code = move(&source, &target.name, MOVEFILE_REPLACE_EXISTING);
    if (!may_be_in_use(code, &target.name))
        return code;
    target.size = (DWORD)(wcslen(target.name.text) * sizeof(wchar_t));
    if (set_information(&source, RENAME_INFO_EX, &target, sizeof target))
        return 0;
    if ((code = step_aside(&target.name, &aside)))
        return code;
    if ((code = move(&source, &target.name, 0)))
        move(&aside, &target.name, 0);
    else
        remove_when_unused(&aside);
    return code;
}

graft_os_error graft_os_remove(const char *path) {
    graft_wide_path wide, aside;
    DWORD flags = REPLACE_OR_DELETE | POSIX_SEMANTICS | IGNORE_READ_ONLY;
    graft_os_error code = (graft_os_error)graft_widen(path, &wide);
    if (code || set_information(&wide, DISPOSITION_INFO_EX, &flags, sizeof flags))
        return code;
    DWORD attributes = GetFileAttributesW(wide.text);
    if (attributes == INVALID_FILE_ATTRIBUTES)
        return graft_means_absent(code = graft_outcome(FALSE)) ? 0 : code;
    if (attributes & FILE_ATTRIBUTE_DIRECTORY)
        return graft_outcome(RemoveDirectoryW(wide.text));
    if (attributes & FILE_ATTRIBUTE_READONLY)
        return ERROR_ACCESS_DENIED;
    if (!(code = step_aside(&wide, &aside)))
        remove_when_unused(&aside);
    return code;
}

graft_os_error graft_os_hard_link(const char *from, const char *to) {
    graft_wide_path source, target;
    graft_os_error code = (graft_os_error)graft_widen(from, &source);
    if (code || (code = (graft_os_error)graft_widen(to, &target)))
        return code;
    return graft_outcome(CreateHardLinkW(target.text, source.text, NULL));
}

bool graft_os_can_swap(void) {
    return false;
}

graft_os_error graft_os_swap(const char *a, const char *b) {
    (void)a, (void)b;
    return ERROR_NOT_SUPPORTED;
}
#endif
