/* What the parts of os.h's Windows implementation share. */
#ifndef GRAFT_OS_WINDOWS_HANDLE_H
#define GRAFT_OS_WINDOWS_HANDLE_H

#include "base/error.h"
#include "base/text.h"
#include "os/os.h"
#include "os/windows/wide.h"

static inline graft_os_error graft_outcome(BOOL succeeded) {
    return succeeded ? 0 : (graft_os_error)GetLastError();
}

static inline HANDLE graft_handle(graft_os_file file) {
    return (HANDLE)file.handle;
}

/* Takes what CreateFileW has just returned. */
static inline graft_os_error graft_take_handle(HANDLE handle, graft_os_file *file) {
    file->handle = (intptr_t)handle;
    return graft_outcome(handle != INVALID_HANDLE_VALUE);
}

static inline bool graft_means_absent(graft_os_error code) {
    return code == ERROR_FILE_NOT_FOUND || code == ERROR_PATH_NOT_FOUND;
}

/* graft_open_wide for a UTF-8 path. */
graft_os_error graft_open_handle(const char *path, DWORD access, DWORD flags, graft_os_file *file);

#endif
