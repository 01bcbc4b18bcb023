/* os.h for Windows: how paths are spelled, and what they name. */
#include "os/os.h"

#ifdef _WIN32
#include "os/path.h"
#include "os/windows/handle.h"

#include <winioctl.h>

uint64_t graft_os_unique_number(void) {
    LARGE_INTEGER now;
    QueryPerformanceCounter(&now);
    return (uint64_t)GetCurrentProcessId() << 32 | now.LowPart;
}

bool graft_os_is_separator(char letter) {
    return letter == '/' || letter == '\\';
}

size_t graft_os_drive_size(const char *path) {
    return path[0] && path[1] == ':' ? 2 : 0;
}

/* A colon names a drive or a file's hidden stream, and dots and spaces at the end are dropped. */
bool graft_os_is_plain_name(graft_string name) {
    return !memchr(name.data, ':', name.size) && !graft_ends_with(name, GRAFT_S(".")) &&
           !graft_ends_with(name, GRAFT_S(" "));
}

bool graft_os_is_same_name(const char *a, const char *b) {
    wchar_t wide_a[MAX_PATH], wide_b[MAX_PATH];
    return MultiByteToWideChar(CP_UTF8, 0, a, -1, wide_a, MAX_PATH) &&
           MultiByteToWideChar(CP_UTF8, 0, b, -1, wide_b, MAX_PATH) &&
           CompareStringOrdinal(wide_a, -1, wide_b, -1, TRUE) == CSTR_EQUAL;
}

graft_os_error graft_os_inspect(const char *path, bool follow_link, graft_file_facts *facts) {
    graft_wide_path wide;
    graft_os_file file;
    graft_os_error code = (graft_os_error)graft_widen(path, &wide);
    /* A device is not opened: that would use up a pipe's one connection. */
    *facts = (graft_file_facts){!code && graft_is_device(&wide) ? GRAFT_FILE_STREAM : GRAFT_FILE_ABSENT};
    if (code || facts->kind)
        return code;
    code = graft_take_handle(
        graft_open_wide(&wide, FILE_READ_ATTRIBUTES, follow_link ? 0 : FILE_FLAG_OPEN_REPARSE_POINT), &file);
    if (code)
        return graft_means_absent(code) ? 0 : code;
    code = graft_os_inspect_open(file, facts);
    graft_os_close(file);
    return code;
}

graft_os_error graft_os_may_write(const char *path) {
    graft_os_file file;
    BY_HANDLE_FILE_INFORMATION info;
    graft_os_error code = graft_open_handle(path, FILE_WRITE_DATA | FILE_READ_ATTRIBUTES, 0, &file);
    if (code)
        return code == ERROR_ACCESS_DENIED ? code : 0;
    /* A backup privilege opens even a read-only file. On a folder the mark has another meaning. */
    if (GetFileInformationByHandle(graft_handle(file), &info) &&
        (info.dwFileAttributes & (FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_DIRECTORY)) ==
            FILE_ATTRIBUTE_READONLY)
        code = ERROR_ACCESS_DENIED;
    graft_os_close(file);
    return code;
}

static graft_status keep_text(const wchar_t *wide, graft_arena *arena, const char **text, graft_error *err) {
    char *bytes;
    int size = graft_to_utf8(wide, NULL, 0);
    GRAFT_TRY(graft_os_check(graft_outcome(size), "read a name", err));
    GRAFT_NEED(GRAFT_ALLOC(arena, bytes, (size_t)size));
    graft_to_utf8(wide, bytes, size);
    *text = bytes;
    return GRAFT_OK;
}

/* Spells a path that starts with \\?\ or \??\ without that, and with slashes. */
static graft_status keep_path(wchar_t *wide, graft_arena *arena, const char **path, graft_error *err) {
    if (!wcsncmp(wide, L"\\??\\", GRAFT_PREFIX_SIZE))
        wide[1] = L'\\';
    if (!wcsncmp(wide, L"\\\\?\\UNC\\", GRAFT_PREFIX_SIZE + 4))
        *(wide += GRAFT_PREFIX_SIZE + 2) = L'\\';
    else if (!wcsncmp(wide, L"\\\\?\\", GRAFT_PREFIX_SIZE) && wide[4] && wide[5] == L':')
        wide += GRAFT_PREFIX_SIZE;
    for (wchar_t *at = wide; (at = wcschr(at, L'\\'));)
        *at = L'/';
    return keep_text(wide, arena, path, err);
}

graft_status graft_os_read_link(const char *path, graft_arena *arena, const char **target, graft_error *err) {
    /* REPARSE_DATA_BUFFER, which only the driver kit declares. Offsets and sizes are in bytes. */
    struct {
        DWORD tag;
        WORD size, reserved, target_offset, target_size, label_offset, label_size;
        wchar_t text[MAXIMUM_REPARSE_DATA_BUFFER_SIZE / sizeof(wchar_t)];
    } link;
    graft_os_file file;
    DWORD size;
    graft_os_error code = graft_open_handle(path, 0, FILE_FLAG_OPEN_REPARSE_POINT, &file);
    if (!code) {
        code = graft_outcome(DeviceIoControl(graft_handle(file), FSCTL_GET_REPARSE_POINT, NULL, 0, &link,
                                             MAXIMUM_REPARSE_DATA_BUFFER_SIZE, &size, NULL));
        graft_os_close(file);
    }
    GRAFT_TRY(graft_os_check(code, "follow the link", err));
    /* A symbolic link has a word of flags before its text, and a junction has not. */
    size_t start = (link.target_offset + (link.tag == IO_REPARSE_TAG_SYMLINK ? sizeof(DWORD) : 0)) /
                   sizeof(wchar_t),
           end = start + link.target_size / sizeof(wchar_t);
    if (end >= GRAFT_COUNT(link.text))
        return graft_os_check(ERROR_INVALID_REPARSE_DATA, "follow the link", err);
    link.text[end] = L'\0';
    return keep_path(link.text + start, arena, target, err);
}

/* RAM disks, and Wine for long paths, give no final path. The name within the volume has no links either, and
 * the drive is that of `path` if both lead to one file. */
static bool find_on_drive(const char *path, graft_os_file file, graft_wide_path *final) {
    struct {
        DWORD size; /* FILE_NAME_INFO. */
        wchar_t text[GRAFT_LONGEST_PATH - sizeof "\\\\?\\C:"];
    } name;
    graft_os_file found;
    graft_file_facts a, b;
    if (graft_widen(path, final) || final->text[GRAFT_PREFIX_SIZE + 1] != L':' ||
        !GetFileInformationByHandleEx(graft_handle(file), FileNameInfo, &name, sizeof name))
        return false;
    final->text[GRAFT_PREFIX_SIZE] = towupper(final->text[GRAFT_PREFIX_SIZE]);
    final->text[GRAFT_PREFIX_SIZE + 2] = L'\0';
    wcsncat(final->text, name.text, name.size / sizeof(wchar_t));
    if (graft_take_handle(graft_open_wide(final, FILE_READ_ATTRIBUTES, 0), &found))
        return false;
    bool is_same =
        !graft_os_inspect_open(file, &a) && !graft_os_inspect_open(found, &b) && graft_is_one_file(a, b);
    graft_os_close(found);
    return is_same;
}

graft_status graft_os_resolve(const char *path, graft_arena *arena, const char **resolved, graft_error *err) {
    graft_wide_path final;
    graft_os_file file = {0};
    GRAFT_TRY(graft_os_check(graft_open_handle(path, FILE_READ_ATTRIBUTES, 0, &file), "find it", err));
    DWORD size = GetFinalPathNameByHandleW(graft_handle(file), final.text, GRAFT_LONGEST_PATH, 0);
    graft_os_error code = size < GRAFT_LONGEST_PATH ? graft_outcome(size != 0) : ERROR_FILENAME_EXCED_RANGE;
    if (code && find_on_drive(path, file, &final))
        code = 0;
    graft_os_close(file);
    GRAFT_TRY(graft_os_check(code, "find it", err));
    return keep_path(final.text, arena, resolved, err);
}

static graft_status read_names(HANDLE search, WIN32_FIND_DATAW *entry, graft_arena *arena, graft_names *names,
                               graft_error *err) {
    do {
        const char *name = NULL;
        if (!wcscmp(entry->cFileName, L".") || !wcscmp(entry->cFileName, L".."))
            continue;
        GRAFT_TRY(keep_text(entry->cFileName, arena, &name, err));
        GRAFT_NEED(GRAFT_PUSH(arena, names, name));
    } while (FindNextFileW(search, entry));
    graft_os_error code = graft_outcome(FALSE);
    return graft_os_check(code == ERROR_NO_MORE_FILES ? 0 : code, "read the folder", err);
}

graft_status graft_os_list(const char *path, graft_arena *arena, graft_names *names, graft_error *err) {
    graft_wide_path pattern;
    WIN32_FIND_DATAW entry;
    const char *text =
        graft_string_format(arena, "%s%s*", path, path[graft_os_drive_size(path)] ? "\\" : "").data;
    GRAFT_NEED(text);
    GRAFT_TRY(graft_os_check((graft_os_error)graft_widen(text, &pattern), "open the folder", err));
    HANDLE search = FindFirstFileW(pattern.text, &entry);
    if (search == INVALID_HANDLE_VALUE) {
        graft_os_error code = graft_outcome(FALSE);
        /* A drive's root has no "." to find. */
        return graft_os_check(code == ERROR_FILE_NOT_FOUND ? 0 : code, "open the folder", err);
    }
    graft_status status = read_names(search, &entry, arena, names, err);
    FindClose(search);
    return status;
}
#endif
