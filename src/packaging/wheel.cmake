# What pip installs besides the Python files. See pyproject.toml.
install(TARGETS graft_python LIBRARY DESTINATION graft)
# The program itself goes on PATH, since a Python script in front of it would take longer than most jobs.
install(TARGETS graft_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  # Other modules in the process may have their own protobuf-c or Jansson, so ours stay hidden.
  target_link_options(graft_python PRIVATE ${CMAKE_CURRENT_LIST_DIR}/module.ld LINKER:--exclude-libs,ALL,--gc-sections)
endif()

foreach(library IN ITEMS ${GRAFT_PROTOBUF_C_LIBRARY} ${GRAFT_JANSSON_LIBRARY})
  if(NOT library MATCHES "\\${CMAKE_STATIC_LIBRARY_SUFFIX}$")
    message(WARNING "There is no static form of ${library}, so this wheel needs that library wherever it runs. "
      "`auditwheel repair` copies it into the wheel.")
  endif()
endforeach()

include(${CMAKE_CURRENT_LIST_DIR}/notices.cmake)
set(notices ${PROJECT_BINARY_DIR}/notices)
graft_extract_notice(${GRAFT_XXHASH_INCLUDE_DIR}/xxhash.h ${notices}/xxhash)
graft_extract_notice(${GRAFT_PROTOBUF_C_INCLUDE_DIR}/protobuf-c/protobuf-c.h ${notices}/protobuf-c)
graft_extract_notice(${GRAFT_JANSSON_INCLUDE_DIR}/jansson.h ${notices}/jansson)
file(READ ${CMAKE_CURRENT_LIST_DIR}/mit-licence terms) # Jansson's header only names them.
file(APPEND ${notices}/jansson "${terms}")
install(DIRECTORY ${notices}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
