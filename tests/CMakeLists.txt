# Programs that the scripts in docs, bench and interop build.
add_executable(docs_parse EXCLUDE_FROM_ALL docs/parse.c)
add_executable(bench_small_model EXCLUDE_FROM_ALL bench/small_model.c)
add_executable(bench_c_api EXCLUDE_FROM_ALL bench/c_api.c)
add_executable(bench_cpp_layer EXCLUDE_FROM_ALL bench/cpp_layer.cpp)
add_executable(interop_select_randomly EXCLUDE_FROM_ALL interop/select_randomly.c)
foreach(name docs_parse bench_small_model bench_c_api bench_cpp_layer interop_select_randomly)
  graft_target_defaults(${name})
  target_link_libraries(${name} PRIVATE graft::graft)
endforeach()

find_package(PkgConfig REQUIRED)
pkg_check_modules(GRAFT_CMOCKA IMPORTED_TARGET cmocka)
if(NOT GRAFT_CMOCKA_FOUND)
  message(STATUS "cmocka is not installed, so the tests are not built")
  return()
endif()

find_package(Threads REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(graft_test_support STATIC ${support_sources})
graft_target_defaults(graft_test_support)
target_include_directories(graft_test_support PUBLIC support ${PROJECT_SOURCE_DIR}/src)
target_include_directories(graft_test_support SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(graft_test_support PUBLIC
  graft_internal PkgConfig::GRAFT_CMOCKA PkgConfig::GRAFT_PROTOBUF_C Threads::Threads m)

# Each unit/NAME_test.c or .cpp is one cmocka program.
file(GLOB test_sources CONFIGURE_DEPENDS unit/*_test.c unit/*_test.cpp)
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  graft_target_defaults(${name})
  target_link_libraries(${name} PRIVATE graft_test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_subdirectory(fuzz)
