# graft_find_dependency(NAME HEADER LIBRARY_NAME...) makes graft::NAME if that library is installed.
# Many installations have no CMake package, and Windows has no pkg-config, so it looks for the files themselves.
function(graft_find_dependency name header)
  string(TOUPPER GRAFT_${name} prefix)
  find_path(${prefix}_INCLUDE_DIR ${header})
  find_library(${prefix}_LIBRARY NAMES ${ARGN} NAMES_PER_DIR)
  if(NOT TARGET graft::${name} AND ${prefix}_INCLUDE_DIR AND ${prefix}_LIBRARY)
    add_library(graft::${name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(graft::${name} PROPERTIES
      IMPORTED_LOCATION "${${prefix}_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${${prefix}_INCLUDE_DIR}")
  endif()
endfunction()
