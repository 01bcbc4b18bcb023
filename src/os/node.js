// For Emscripten's --js-library, with -sNODERAWFS: the system calls that graft needs and that Emscripten leaves
// out or gets wrong there. It would sync nothing, seek in pipes, and ignore a file's permissions.
mergeInto(LibraryManager.library, {
  // Runs a call of node's, and gives 0 or its errno.
  $errnoOf__deps: ['$ERRNO_CODES', '$FS', '$SYSCALLS'],
  $errnoOf: function(call) {
    try {
      call();
      return 0;
    } catch (error) {
      if (!(error.code in ERRNO_CODES)) throw error;
      return ERRNO_CODES[error.code];
    }
  },

  $openWithoutSeeking__deps: ['$NODERAWFS'],
  $openWithoutSeeking__postset: 'FS.open = openWithoutSeeking(FS.open);',
  $openWithoutSeeking: function(open) {
    return function() {
      var stream = open.apply(this, arguments);
      stream.seekable = fs.fstatSync(stream.nfd).isFile();
      return stream;
    };
  },

  __syscall_fstat64__deps: ['$errnoOf', '$openWithoutSeeking'],
  __syscall_fstat64: function(fd, facts) {
    return -errnoOf(() => SYSCALLS.doStat(fs.fstatSync, FS.getStream(fd).nfd, facts));
  },

  fd_sync__deps: ['$errnoOf'],
  fd_sync: function(fd) {
    return errnoOf(() => fs.fsyncSync(FS.getStream(fd).nfd));
  },

  // graft's paths are all relative to the working folder.
  __syscall_faccessat__deps: ['$errnoOf'],
  __syscall_faccessat: function(folder, path, mode, flags) {
    return -errnoOf(() => fs.accessSync(UTF8ToString(path), mode));
  },

  __syscall_linkat__deps: ['$errnoOf'],
  __syscall_linkat: function(fromFolder, from, toFolder, to, flags) {
    return -errnoOf(() => fs.linkSync(UTF8ToString(from), UTF8ToString(to)));
  },

  // node cannot duplicate a descriptor, so both numbers lead to its one.
  __syscall_dup3__deps: ['$FS'],
  __syscall_dup3: function(from, to, flags) {
    FS.streams[to] = Object.assign({}, FS.streams[from], {fd: to});
    return to;
  },
});
