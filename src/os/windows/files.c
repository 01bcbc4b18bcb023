/* os.h for Windows: open files. */
#include "os/os.h"

#ifdef _WIN32
#include "os/windows/handle.h"

/* Network drives refuse much larger transfers. */
#define LARGEST_TRANSFER ((size_t)1 << 24)

static uint64_t join_halves(DWORD high, DWORD low) {
    return (uint64_t)high << 32 | low;
}

graft_os_error graft_open_handle(const char *path, DWORD access, DWORD flags, graft_os_file *file) {
    graft_wide_path wide;
    graft_os_error code = (graft_os_error)graft_widen(path, &wide);
    return code ? code : graft_take_handle(graft_open_wide(&wide, access, flags), file);
}

graft_os_error graft_os_open(const char *path, graft_os_file *file) {
    return graft_open_handle(path, GENERIC_READ, 0, file);
}

graft_os_error graft_os_open_stream(const char *path, graft_os_file *file) {
    return graft_open_handle(path, GENERIC_WRITE, 0, file);
}

graft_os_error graft_os_close(graft_os_file file) {
    return graft_outcome(CloseHandle(graft_handle(file)));
}

/* Symbolic links and junctions are links. Other reparse points, such as a cloud folder's files, are not. */
static bool is_link(HANDLE file, DWORD attributes) {
    FILE_ATTRIBUTE_TAG_INFO tag;
    return attributes & FILE_ATTRIBUTE_REPARSE_POINT &&
           GetFileInformationByHandleEx(file, FileAttributeTagInfo, &tag, sizeof tag) &&
           (tag.ReparseTag == IO_REPARSE_TAG_SYMLINK || tag.ReparseTag == IO_REPARSE_TAG_MOUNT_POINT);
}

graft_os_error graft_os_inspect_open(graft_os_file file, graft_file_facts *facts) {
    BY_HANDLE_FILE_INFORMATION info;
    bool is_stream = GetFileType(graft_handle(file)) != FILE_TYPE_DISK;
    *facts = (graft_file_facts){is_stream ? GRAFT_FILE_STREAM : GRAFT_FILE_ABSENT};
    if (is_stream)
        return 0;
    if (!GetFileInformationByHandle(graft_handle(file), &info))
        return graft_outcome(FALSE);
    *facts = (graft_file_facts){
        is_link(graft_handle(file), info.dwFileAttributes) ? GRAFT_FILE_LINK
        : info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? GRAFT_FILE_FOLDER
                                                           : GRAFT_FILE_REGULAR,
        info.dwVolumeSerialNumber,
        join_halves(info.nFileIndexHigh, info.nFileIndexLow),
        join_halves(info.nFileSizeHigh, info.nFileSizeLow),
        join_halves(info.ftLastWriteTime.dwHighDateTime, info.ftLastWriteTime.dwLowDateTime),
        info.nNumberOfLinks ? info.nNumberOfLinks : 1}; /* Some servers do not count. */
    return 0;
}

graft_os_error graft_os_seek(graft_os_file file, uint64_t offset) {
    LARGE_INTEGER place = {.QuadPart = (LONGLONG)offset};
    return graft_outcome(SetFilePointerEx(graft_handle(file), place, NULL, FILE_BEGIN));
}

graft_os_error graft_os_read(graft_os_file file, void *bytes, size_t size, size_t *got) {
    for (*got = 0; *got < size;) {
        DWORD count = 0;
        graft_os_error code =
            graft_outcome(ReadFile(graft_handle(file), (char *)bytes + *got,
                                   (DWORD)GRAFT_MIN(size - *got, LARGEST_TRANSFER), &count, NULL));
        if (!count)
            return code == ERROR_BROKEN_PIPE ? 0 : code; /* That is how a pipe ends. */
        *got += count;
    }
    return 0;
}

graft_os_error graft_os_write(graft_os_file file, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        DWORD count = 0;
        graft_os_error code =
            graft_outcome(WriteFile(graft_handle(file), (const char *)bytes + done,
                                    (DWORD)GRAFT_MIN(size - done, LARGEST_TRANSFER), &count, NULL));
        if (code || !count)
            return code ? code : ERROR_WRITE_FAULT;
        done += count;
    }
    return 0;
}

graft_os_error graft_os_sync(const char *path) {
    graft_os_file file;
    graft_os_error code = graft_open_handle(path, GENERIC_WRITE, 0, &file);
    if (code)
        return code;
    code = graft_outcome(FlushFileBuffers(graft_handle(file)));
    graft_os_close(file);
    /* The file system has nothing to wait for. */
    return code == ERROR_INVALID_FUNCTION || code == ERROR_NOT_SUPPORTED ? 0 : code;
}

graft_os_error graft_os_sync_volume(const char *folder) {
    (void)folder;
    return ERROR_NOT_SUPPORTED;
}

const char *graft_os_map(graft_os_file file, uint64_t offset, size_t size) {
    HANDLE section = CreateFileMappingW(graft_handle(file), NULL, PAGE_READONLY, 0, 0, NULL);
    if (!section)
        return NULL;
    const char *data = MapViewOfFile(section, FILE_MAP_READ, (DWORD)(offset >> 32), (DWORD)offset, size);
    CloseHandle(section);
    return data;
}

void graft_os_unmap(graft_string mapping) {
    if (mapping.size)
        UnmapViewOfFile(mapping.data);
}
#endif
