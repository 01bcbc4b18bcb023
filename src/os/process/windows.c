/* process.h for Windows. */
#include "process.h"

#ifdef _WIN32
#include "../windows/wide.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <stdlib.h>
#include <string.h>

/* The console belongs to the shell too, so it gets its settings back. */
static UINT old_code_page;
static DWORD old_console_mode;
static bool has_console;

static void restore_console(void) {
    if (old_code_page)
        SetConsoleOutputCP(old_code_page);
    if (has_console)
        SetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), old_console_mode);
}

static void finish(void) {
    fflush(NULL);
    restore_console();
}

static void prepare_streams(void) {
    HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    old_code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    has_console = GetConsoleMode(errors, &old_console_mode) &&
                  SetConsoleMode(errors, old_console_mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    atexit(finish);
}

/* main's own arguments are in the user's code page, which has lost most of Unicode. */
bool process_start(int *argc, char ***argv) {
    prepare_streams();
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), argc);
    bool is_whole = wide && (*argv = calloc((size_t)*argc + 1, sizeof **argv));
    for (int i = 0; is_whole && i < *argc; i++) {
        int size = graft_to_utf8(wide[i], NULL, 0);
        is_whole = size && ((*argv)[i] = malloc((size_t)size)) && graft_to_utf8(wide[i], (*argv)[i], size);
    }
    LocalFree(wide);
    return is_whole;
}

double process_seconds(void) {
    LARGE_INTEGER count, frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    return (double)count.QuadPart / (double)frequency.QuadPart;
}

/* ---- Signals ---- */

static void (*on_stop)(process_stop cause, bool can_go_on);
static void (*on_tick)(void);
static volatile LONG interruptions;
static HANDLE ticker;

static BOOL WINAPI interrupt(DWORD event) {
    if (InterlockedIncrement(&interruptions) > 1)
        process_end_as_interrupted();
    on_stop(PROCESS_INTERRUPTED, true);
    /* Returning from any other event ends the process, before the job could clear up. */
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return TRUE;
}

/* No program can cut a mapped file short here, but its drive or its server can go away. */
static LONG WINAPI lose_input(EXCEPTION_POINTERS *exception) {
    if (exception->ExceptionRecord->ExceptionCode == EXCEPTION_IN_PAGE_ERROR) {
        restore_console();
        on_stop(PROCESS_LOST_INPUT, false);
    }
    return EXCEPTION_CONTINUE_SEARCH;
}

void process_watch_signals(void (*handler)(process_stop cause, bool can_go_on)) {
    on_stop = handler;
    SetConsoleCtrlHandler(interrupt, TRUE);
    AddVectoredExceptionHandler(0, lose_input);
}

void process_end_as_interrupted(void) {
    restore_console();
    TerminateProcess(GetCurrentProcess(), STATUS_CONTROL_C_EXIT);
}

bool process_has_terminal(void) {
    return has_console;
}

static void CALLBACK ring(void *user, BOOLEAN has_fired) {
    (void)user, (void)has_fired;
    on_tick();
}

void process_set_ticker(void (*tick)(void), unsigned first_milliseconds, unsigned next_milliseconds) {
    if (ticker)
        (void)DeleteTimerQueueTimer(NULL, ticker,
                                    INVALID_HANDLE_VALUE); /* Waits for a tick that is running. */
    on_tick = tick;
    if (!tick || !CreateTimerQueueTimer(&ticker, NULL, ring, NULL, first_milliseconds, next_milliseconds, 0))
        ticker = NULL;
}

void process_put(const char *text) {
    DWORD written;
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), text, (DWORD)strlen(text), &written, NULL);
}

/* ---- Standard output ---- */

process_target process_target_of(const char *path) {
    graft_wide_path wide;
    BY_HANDLE_FILE_INFORMATION target, output;
    if (graft_widen(path, &wide))
        return PROCESS_ELSEWHERE;
    if (graft_is_device(&wide))
        return _wcsnicmp(wide.text + GRAFT_PREFIX_SIZE, L"pipe\\", 5) ? PROCESS_ELSEWHERE
                                                                      : PROCESS_OTHER_PIPE;
    HANDLE file = graft_open_wide(&wide, 0, 0);
    if (file == INVALID_HANDLE_VALUE)
        return PROCESS_ELSEWHERE;
    bool is_output = GetFileInformationByHandle(file, &target) &&
                     GetFileInformationByHandle(GetStdHandle(STD_OUTPUT_HANDLE), &output) &&
                     target.dwVolumeSerialNumber == output.dwVolumeSerialNumber &&
                     target.nFileIndexHigh == output.nFileIndexHigh &&
                     target.nFileIndexLow == output.nFileIndexLow;
    CloseHandle(file);
    return is_output ? PROCESS_STANDARD_OUTPUT : PROCESS_ELSEWHERE;
}

FILE *process_copy_output(void) {
    int copy = _dup(_fileno(stdout));
    return copy < 0 ? NULL : _fdopen(copy, "wb");
}

bool process_send_output_to_errors(void) {
    return _dup2(_fileno(stderr), _fileno(stdout)) == 0;
}

/* ---- Other programs ---- */

/* tmpfile may try the root of the drive, where users cannot write. */
FILE *process_temporary_file(void) {
    wchar_t folder[MAX_PATH + 1], path[MAX_PATH + 1];
    DWORD size = GetTempPathW(MAX_PATH + 1, folder);
    if (size && size <= MAX_PATH && GetTempFileNameW(folder, L"gra", 0, path))
        return _wfopen(path, L"w+bTD");
    errno = EACCES;
    return NULL;
}

/* CreateProcess would look in the working folder first, which may be a downloaded model's. */
static bool find_program(const char *program, graft_wide_path *path) {
    wchar_t name[MAX_PATH];
    const wchar_t *folders = _wgetenv(L"PATH");
    DWORD size = folders && *folders && MultiByteToWideChar(CP_UTF8, 0, program, -1, name, MAX_PATH)
                     ? SearchPathW(folders, name, L".exe", GRAFT_LONGEST_PATH, path->text, NULL)
                     : 0;
    return size && size < GRAFT_LONGEST_PATH;
}

static HANDLE handle_of(FILE *stream) {
    return (HANDLE)_get_osfhandle(_fileno(stream));
}

int process_run(const char *program, const char *argument, FILE *input, FILE *output, bool *succeeded) {
    graft_wide_path path;
    char text[MAX_PATH];
    wchar_t command[MAX_PATH];
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = handle_of(input),
                          .hStdOutput = handle_of(output),
                          .hStdError = handle_of(stderr)};
    PROCESS_INFORMATION child;
    DWORD result = 1;
    if (!find_program(program, &path))
        return ENOENT;
    snprintf(text, sizeof text, "%s %s", program, argument);
    if (!MultiByteToWideChar(CP_UTF8, 0, text, -1, command, MAX_PATH) ||
        !CreateProcessW(path.text, command, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child))
        return GetLastError() == ERROR_ACCESS_DENIED ? EACCES : ENOEXEC;
    /* Ctrl-C reaches the child too, since it shares the console. */
    WaitForSingleObject(child.hProcess, INFINITE);
    *succeeded = GetExitCodeProcess(child.hProcess, &result) && !result;
    CloseHandle(child.hThread);
    CloseHandle(child.hProcess);
    return 0;
}
#endif
