/* Debian compiles Jansson's archive for programs, and a shared object can hold it only if it has a `stdin` of its
 * own. Any address will do: only json_loadf reads it, and graft never calls that. */
HIDDEN(stdin = PyInit__core);
