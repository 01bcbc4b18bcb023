# graft_find_dependency(NAME HEADER LIBRARY_NAME... [REQUIRED]) makes graft::NAME if that library is installed.
# Many installations have no CMake package, and Windows has no pkg-config, so it looks for the files themselves.
function(graft_find_dependency name header)
  cmake_parse_arguments(arg REQUIRED "" "" ${ARGN})
  string(TOUPPER GRAFT_${name} prefix)
  find_path(${prefix}_INCLUDE_DIR ${header})
  find_library(${prefix}_LIBRARY NAMES ${arg_UNPARSED_ARGUMENTS} NAMES_PER_DIR)
  if(TARGET graft::${name})
    return()
  elseif(${prefix}_INCLUDE_DIR AND ${prefix}_LIBRARY)
    add_library(graft::${name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(graft::${name} PROPERTIES
      IMPORTED_LOCATION "${${prefix}_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${${prefix}_INCLUDE_DIR}")
  elseif(arg_REQUIRED)
    message(FATAL_ERROR "graft needs ${header} and its library. Install them, or name their prefix in CMAKE_PREFIX_PATH.")
  endif()
endfunction()
