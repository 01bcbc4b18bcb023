# Programs that the scripts in docs, bench and interop build.
set(programs docs/parse.c bench/small_model.c bench/c_api.c bench/infer_shapes.c interop/select_randomly.c)
if(CMAKE_CXX_COMPILER)
  list(APPEND programs bench/cpp_layer.cpp interop/read_model.cpp)
endif()
foreach(source IN LISTS programs)
  string(REGEX REPLACE "(.*)/(.*)\\..*" "\\1_\\2" name ${source}) # docs/parse.c is docs_parse.
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  graft_target_defaults(${name})
  target_link_libraries(${name} PRIVATE graft::graft)
endforeach()

graft_find_dependency(cmocka cmocka.h cmocka)
if(NOT TARGET graft::cmocka)
  message(STATUS "cmocka is not installed, so the tests are not built")
  return()
endif()

if(NOT EMSCRIPTEN)
  find_package(Threads REQUIRED)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(graft_test_support STATIC ${support_sources})
graft_target_defaults(graft_test_support)
target_include_directories(graft_test_support PUBLIC support ${PROJECT_SOURCE_DIR}/src)
target_include_directories(graft_test_support SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(graft_test_support PUBLIC
  graft_internal graft::cmocka graft::protobuf_c $<TARGET_NAME_IF_EXISTS:Threads::Threads> ${math_library})

# The command's jobs and its argument parser. They are compiled again, since the command's objects may need LTO.
if(TARGET graft_cli)
  add_library(graft_test_frontend STATIC EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/src/cli/arguments.c)
  file(GLOB_RECURSE frontend_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/frontend/*.c)
  target_sources(graft_test_frontend PRIVATE ${frontend_sources})
  add_dependencies(graft_test_frontend graft_embedded_backends)
  graft_target_defaults(graft_test_frontend)
  graft_find_dependency(jansson jansson.h jansson)
  target_link_libraries(graft_test_frontend PUBLIC graft_test_support graft::jansson)
endif()

# Each NAME_test.c or .cpp under unit is one cmocka program.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS unit/*_test.c unit/*_test.cpp)
if(NOT CMAKE_CXX_COMPILER)
  list(FILTER test_sources EXCLUDE REGEX "cpp$")
endif()
if(EMSCRIPTEN OR NOT CMAKE_USE_PTHREADS_INIT)
  list(FILTER test_sources EXCLUDE REGEX "/(threads|small_stack)_test") # They start POSIX threads.
endif()
if(NOT TARGET graft_test_frontend)
  list(FILTER test_sources EXCLUDE REGEX "/unit/frontend/")
endif()
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  graft_target_defaults(${name})
  target_link_libraries(${name} PRIVATE graft_test_support)
  if(source MATCHES /unit/frontend/)
    target_link_libraries(${name} PRIVATE graft_test_frontend)
  endif()
  add_test(NAME ${name} COMMAND ${name})
  # cmocka exits with 0 after a group's teardown has failed.
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "\\[  (FAILED|ERROR) " TIMEOUT 600)
endforeach()

add_subdirectory(fuzz)
