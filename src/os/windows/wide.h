/* Paths as Windows takes them. It is all inline, since the command needs it too and a DLL would hide it. */
#ifndef GRAFT_OS_WINDOWS_WIDE_H
#define GRAFT_OS_WINDOWS_WIDE_H

#include <stdbool.h>
#include <wchar.h>

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

/* In UTF-16 units. It is Linux's limit, and keeps paths on the stack, so that undoing needs no memory. */
enum { GRAFT_LONGEST_PATH = 4096 };

/* Of \\?\, which lifts the limit of 260 units, and of \\.\, which names a device. */
enum { GRAFT_PREFIX_SIZE = 4 };

/* Absolute, and with one of those prefixes. */
typedef struct graft_wide_path {
    wchar_t text[GRAFT_LONGEST_PATH];
} graft_wide_path;

/* The size with its terminator, or 0 after a failure. A capacity of 0 only measures. */
static inline int graft_to_utf8(const wchar_t *wide, char *text, int capacity) {
    return WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, -1, text, capacity, NULL, NULL);
}

static inline bool graft_is_device(const graft_wide_path *path) {
    return path->text[2] == L'.';
}

/* Gives 0 or an error code. Windows takes a prefixed path literally, so it is made canonical first. */
static inline DWORD graft_widen(const char *path, graft_wide_path *wide) {
    enum { CAPACITY = GRAFT_LONGEST_PATH - sizeof "\\\\?\\UNC\\" };
    wchar_t full[CAPACITY];
    if (!*path)
        return ERROR_BAD_PATHNAME;
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide->text, CAPACITY))
        return GetLastError() == ERROR_INSUFFICIENT_BUFFER ? ERROR_FILENAME_EXCED_RANGE : GetLastError();
    DWORD size = GetFullPathNameW(wide->text, CAPACITY, full, NULL);
    if (!size || size >= CAPACITY)
        return size ? ERROR_FILENAME_EXCED_RANGE : ERROR_INVALID_NAME;
    const wchar_t *prefix = L"\\\\?\\", *rest = full;
    if (full[0] == L'\\' && (full[2] == L'?' || full[2] == L'.') && full[3] == L'\\') {
        rest += GRAFT_PREFIX_SIZE;
        if (full[2] == L'.' && !(rest[0] && rest[1] == L':'))
            prefix = L"\\\\.\\";
    } else if (full[0] == L'\\') {
        prefix = L"\\\\?\\UNC";
        rest++;
    }
    /* Without the backslash, \\?\C: would be the raw volume. */
    bool is_bare_drive = rest[0] && rest[1] == L':' && !rest[2];
    wcscat(wcscat(wcscpy(wide->text, prefix), rest), is_bare_drive ? L"\\" : L"");
    return 0;
}

enum { GRAFT_SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

/* Opens a file or a folder that exists, and leaves others free to rename or remove it. */
static inline HANDLE graft_open_wide(const graft_wide_path *path, DWORD access, DWORD flags) {
    return CreateFileW(path->text, access, GRAFT_SHARE_ALL, NULL, OPEN_EXISTING,
                       flags | FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

#endif
