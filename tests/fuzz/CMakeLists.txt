# Each NAME_fuzzer.c is one libFuzzer program. Only tests/fuzz/run, which uses clang, builds them.
file(GLOB fuzzer_sources CONFIGURE_DEPENDS *_fuzzer.c)
foreach(source IN LISTS fuzzer_sources)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source} fuzz.c)
  graft_target_defaults(${name})
  target_link_libraries(${name} PRIVATE graft_test_support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()

if(TARGET graft_test_frontend)
  target_link_libraries(backend_fuzzer PRIVATE graft_test_frontend)
endif()
