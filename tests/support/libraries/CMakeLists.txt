# Archives of protobuf-c, Jansson and cmocka for another platform, from the unpacked sources in SOURCES.
# Their own builds probe for some hundred features, which takes Emscripten minutes. All our platforms have these.
cmake_minimum_required(VERSION 3.21)
project(libraries LANGUAGES C)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(HAVE_INTTYPES_H HAVE_SIGNAL_H HAVE_STDINT_H HAVE_STRINGS_H HAVE_SYS_TYPES_H HAVE_UNISTD_H)

file(GLOB protobuf_c ${SOURCES}/protobuf-c-*/protobuf-c)
add_library(protobuf-c STATIC ${protobuf_c}/protobuf-c.c)
install(FILES ${protobuf_c}/protobuf-c.h DESTINATION include/protobuf-c)

file(GLOB jansson ${SOURCES}/jansson-*)
file(GLOB jansson_sources ${jansson}/src/*.c)
add_library(jansson STATIC ${jansson_sources})
# It has a ready-made, portable jansson_config.h, and the definitions above stand for its private one.
file(TOUCH ${PROJECT_BINARY_DIR}/jansson_private_config.h)
target_include_directories(jansson PRIVATE ${jansson}/android ${PROJECT_BINARY_DIR})
install(FILES ${jansson}/src/jansson.h ${jansson}/android/jansson_config.h DESTINATION include)

file(GLOB cmocka ${SOURCES}/cmocka-*)
add_library(cmocka STATIC ${cmocka}/src/cmocka.c)
target_include_directories(cmocka PRIVATE ${cmocka}/include)
target_compile_definitions(cmocka PRIVATE HAVE_SNPRINTF HAVE_VSNPRINTF)
install(FILES ${cmocka}/include/cmocka.h DESTINATION include)

install(TARGETS protobuf-c jansson cmocka ARCHIVE DESTINATION lib)
