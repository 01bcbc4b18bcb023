cmake_minimum_required(VERSION 3.21)
file(STRINGS include/graft/base.h version_line REGEX "^#define GRAFT_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(graft VERSION ${version} DESCRIPTION "Dataflow-graph partitioning and rewriting" LANGUAGES C)

option(GRAFT_BUILD_FORMATS "Build graft::graft, which adds the model formats to graft::core" ON)
option(GRAFT_BUILD_CLI "Build the graft command" ${PROJECT_IS_TOP_LEVEL})
option(GRAFT_BUILD_PYTHON "Build the Python module" OFF)
option(GRAFT_BUILD_TESTS "Build the examples, and the tests if cmocka is installed" ${PROJECT_IS_TOP_LEVEL})
option(GRAFT_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})
option(GRAFT_LTO "Use link-time optimisation for the command and the module in a static Release build" ON)
option(GRAFT_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
if(PROJECT_IS_TOP_LEVEL)
  string(REPLACE -O3 -O2 CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}") # Size matters to hosts.
  if(WIN32 AND NOT CMAKE_RUNTIME_OUTPUT_DIRECTORY)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}) # Programs find a DLL only beside them.
  endif()
endif()

# The settings of every target that compiles our own code.
function(graft_target_defaults target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF
    CXX_STANDARD 17 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF
    C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  if(MSVC)
    target_compile_definitions(${target} PRIVATE _CRT_SECURE_NO_WARNINGS)
    target_compile_options(${target} PRIVATE /W3 /utf-8 $<$<BOOL:${GRAFT_WERROR}>:/WX>)
    return()
  endif()
  if(MINGW)
    target_compile_definitions(${target} PRIVATE __USE_MINGW_ANSI_STDIO=1) # A printf and a strtod of C99.
    target_compile_options(${target} PRIVATE -Wno-float-conversion) # Its isnan and signbit warn of every double.
  endif()
  # POSIX, with files of over 2 GiB on 32-bit systems too.
  target_compile_definitions(${target} PRIVATE
    _DEFAULT_SOURCE _XOPEN_SOURCE=700 _FILE_OFFSET_BITS=64 $<$<PLATFORM_ID:Darwin>:_DARWIN_C_SOURCE>)
  if(EMSCRIPTEN)
    # Our programs are for node. They get the machine's own files, and the stack and memory of a native program.
    # Compiling asynchronously would fetch() the module, which node cannot do with a path.
    target_link_options(${target} PRIVATE -sNODERAWFS --js-library=${PROJECT_SOURCE_DIR}/src/os/node.js
      -sALLOW_MEMORY_GROWTH -sTOTAL_STACK=8MB -sEXIT_RUNTIME -sWASM_BIGINT -sWASM_ASYNC_COMPILATION=0)
  endif()
  if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wvla -Wno-missing-field-initializers
      $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes -Wmissing-prototypes>
      $<$<BOOL:${GRAFT_WERROR}>:-Werror>)
  endif()
endfunction()

# Elsewhere, <math.h> is part of the C library itself.
if(UNIX AND NOT APPLE)
  set(math_library m)
endif()

include(src/packaging/find-dependency.cmake)
add_subdirectory(src)

if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  include(src/packaging/wheel.cmake)
elseif(GRAFT_INSTALL)
  add_subdirectory(src/packaging)
endif()

if(GRAFT_BUILD_TESTS AND GRAFT_BUILD_FORMATS)
  include(CheckLanguage)
  check_language(CXX) # Some toolchains, such as musl-gcc, have C alone.
  if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
  endif()
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
