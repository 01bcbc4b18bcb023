/* os.h for Windows: access rights, and making files and folders that have them.
 *
 * `acl` is a security descriptor, which a replacement takes over. The mode only says whether every user may
 * read. A copy of such a file inherits from its new folder, as is usual here. A copy of any other is private.
 */
#include "os/os.h"

#ifdef _WIN32
#include "os/windows/handle.h"

enum { PUBLIC_MODE = 0777, PRIVATE_MODE = 0700, OTHERS_READ = 04 };

static bool is_everyone(PSID who) {
    return IsWellKnownSid(who, WinWorldSid) || IsWellKnownSid(who, WinAuthenticatedUserSid) ||
           IsWellKnownSid(who, WinBuiltinUsersSid);
}

static bool everyone_may_read(PSECURITY_DESCRIPTOR descriptor) {
    BOOL is_present, is_default;
    ACL *list = NULL;
    bool may_read = false;
    if (!GetSecurityDescriptorDacl(descriptor, &is_present, &list, &is_default))
        return false;
    if (!is_present || !list)
        return true;
    for (DWORD i = 0; i < list->AceCount; i++) {
        void *found;
        if (!GetAce(list, i, &found))
            return false;
        ACCESS_ALLOWED_ACE *entry = found;
        if (entry->Header.AceFlags & INHERIT_ONLY_ACE ||
            !(entry->Mask & (FILE_READ_DATA | GENERIC_READ | GENERIC_ALL)))
            continue;
        if (entry->Header.AceType != ACCESS_ALLOWED_ACE_TYPE)
            return false;
        may_read |= is_everyone(&entry->SidStart);
    }
    return may_read;
}

static graft_status read_descriptor(HANDLE file, graft_arena *arena, graft_rights *rights, graft_error *err) {
    DWORD size = 0, *descriptor;
    graft_os_error code =
        graft_outcome(GetKernelObjectSecurity(file, DACL_SECURITY_INFORMATION, NULL, 0, &size));
    if (code == ERROR_NOT_SUPPORTED || code == ERROR_INVALID_FUNCTION) /* The file system has no rights. */
        return GRAFT_OK;
    GRAFT_TRY(graft_os_check(code == ERROR_INSUFFICIENT_BUFFER ? 0 : code, "read its access rights", err));
    GRAFT_NEED(GRAFT_ALLOC(arena, descriptor, size / sizeof *descriptor + 1));
    code = graft_outcome(GetKernelObjectSecurity(file, DACL_SECURITY_INFORMATION, descriptor, size, &size));
    GRAFT_TRY(graft_os_check(code, "read its access rights", err));
    rights->acl = (graft_string){(const char *)descriptor, GetSecurityDescriptorLength(descriptor)};
    rights->mode = everyone_may_read(descriptor) ? PUBLIC_MODE : PRIVATE_MODE;
    return GRAFT_OK;
}

graft_status graft_os_read_rights(const char *path, graft_arena *arena, graft_rights *rights,
                                  graft_error *err) {
    graft_os_file file = {0};
    *rights = (graft_rights){GRAFT_RIGHTS_AT_MOST, PUBLIC_MODE};
    GRAFT_TRY(graft_os_check(graft_open_handle(path, READ_CONTROL, 0, &file), "read its access rights", err));
    graft_status status = read_descriptor(graft_handle(file), arena, rights, err);
    graft_os_close(file);
    return status;
}

void graft_os_narrow_rights(graft_rights *rights, const graft_rights *limit) {
    if (!rights->use)
        *rights = *limit;
    else if (limit->use && !(limit->mode & OTHERS_READ) && !graft_string_equal(rights->acl, limit->acl))
        *rights = (graft_rights){rights->use, PRIVATE_MODE};
}

/* What a new file or folder is made with, so that it is never more open than it will be. */
typedef struct security {
    SECURITY_ATTRIBUTES attributes;
    SECURITY_DESCRIPTOR descriptor;
    union {
        ACL list;
        DWORD room[(sizeof(ACL) + 3 * (sizeof(ACCESS_ALLOWED_ACE) + SECURITY_MAX_SID_SIZE)) / sizeof(DWORD)];
    } private_list;
} security;

static bool allow(ACL *list, PSID who) {
    return AddAccessAllowedAceEx(list, ACL_REVISION, OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE,
                                 FILE_ALL_ACCESS, who);
}

static bool allow_group(ACL *list, WELL_KNOWN_SID_TYPE group) {
    DWORD who[SECURITY_MAX_SID_SIZE / sizeof(DWORD)], size = sizeof who;
    return CreateWellKnownSid(group, NULL, who, &size) && allow(list, who);
}

static bool allow_user(ACL *list) {
    union {
        TOKEN_USER token;
        char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } user;
    HANDLE token;
    DWORD size;
    /* A server's thread may be acting for a client. */
    if (!OpenThreadToken(GetCurrentThread(), TOKEN_QUERY, TRUE, &token) &&
        !OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return false;
    bool is_known = GetTokenInformation(token, TokenUser, &user, sizeof user, &size);
    CloseHandle(token);
    return is_known && allow(list, user.token.User.Sid);
}

/* Private is what a user's own folder has: the user, the system and administrators. */
static graft_os_error prepare(const char *path, const graft_rights *rights, graft_wide_path *wide,
                              security *s) {
    ACL *list = &s->private_list.list;
    graft_os_error code = (graft_os_error)graft_widen(path, wide);
    s->attributes = (SECURITY_ATTRIBUTES){sizeof s->attributes};
    if (rights->use == GRAFT_RIGHTS_SAME && rights->acl.size)
        s->attributes.lpSecurityDescriptor = (void *)rights->acl.data;
    if (code || s->attributes.lpSecurityDescriptor || !rights->use || rights->mode & OTHERS_READ)
        return code;
    s->attributes.lpSecurityDescriptor = &s->descriptor;
    return graft_outcome(InitializeAcl(list, sizeof s->private_list, ACL_REVISION) && allow_user(list) &&
                         allow_group(list, WinLocalSystemSid) &&
                         allow_group(list, WinBuiltinAdministratorsSid) &&
                         InitializeSecurityDescriptor(&s->descriptor, SECURITY_DESCRIPTOR_REVISION) &&
                         SetSecurityDescriptorDacl(&s->descriptor, TRUE, list, FALSE) &&
                         SetSecurityDescriptorControl(&s->descriptor, SE_DACL_PROTECTED, SE_DACL_PROTECTED));
}

graft_os_error graft_os_make_folder(const char *path, const graft_rights *rights) {
    graft_wide_path wide;
    security s;
    graft_os_error code = prepare(path, rights, &wide, &s);
    return code ? code : graft_outcome(CreateDirectoryW(wide.text, &s.attributes));
}

graft_os_error graft_os_create(const char *path, const graft_rights *rights, graft_os_file *file) {
    graft_wide_path wide;
    security s;
    graft_os_error code = prepare(path, rights, &wide, &s);
    if (code || graft_is_device(&wide))
        return code ? code : ERROR_INVALID_NAME;
    /* Without the last flag, a link that leads nowhere would not count as taking the name. */
    return graft_take_handle(CreateFileW(wide.text, GENERIC_WRITE, GRAFT_SHARE_ALL, &s.attributes, CREATE_NEW,
                                         FILE_ATTRIBUTE_NORMAL | FILE_FLAG_OPEN_REPARSE_POINT, NULL),
                             file);
}
#endif
