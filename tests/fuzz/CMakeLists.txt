# Each NAME_fuzzer.c is one libFuzzer program. Only tests/fuzz/run, which uses clang, builds them.
file(GLOB fuzzer_sources CONFIGURE_DEPENDS *_fuzzer.c)
foreach(source IN LISTS fuzzer_sources)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source} fuzz.c)
  graft_target_defaults(${name})
  target_link_libraries(${name} PRIVATE graft_test_support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()

graft_find_dependency(jansson jansson.h jansson)
if(TARGET graft::jansson)
  target_sources(backend_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src/frontend/backend_file.c
    ${PROJECT_SOURCE_DIR}/src/frontend/calibration.c ${PROJECT_SOURCE_DIR}/src/frontend/json_file.c
    ${PROJECT_SOURCE_DIR}/src/frontend/text.c ${PROJECT_SOURCE_DIR}/src/os/process/posix.c)
  target_link_libraries(backend_fuzzer PRIVATE graft::jansson)
endif()
