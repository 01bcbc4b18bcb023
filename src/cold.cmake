# The folders that the libraries compile for size: their time goes to the system's calls, or their work is small
# beside loading and saving. The command has no limit on its size, and is left as it is.
file(GLOB_RECURSE cold_sources CONFIGURE_DEPENDS os/*.c formats/compare/*.c formats/files/*.c)
set_source_files_properties(${cold_sources} PROPERTIES
  COMPILE_OPTIONS "$<$<AND:${is_released_library},$<C_COMPILER_ID:GNU,Clang,AppleClang>>:-Os>")
