# Finds what the build needs of the machine, and names all that is missing in one message.
set(missing "")
set(missing_packages "")

# graft_require(WHAT DEBIAN_PACKAGE CONDITION...)
macro(graft_require what package)
  if(NOT (${ARGN}))
    string(APPEND missing "\n  ${what}")
    string(APPEND missing_packages " ${package}")
  endif()
endmacro()

# xxHash is one portable header, so a cross build can use the build machine's.
find_path(GRAFT_XXHASH_INCLUDE_DIR xxhash.h PATHS /usr/include CMAKE_FIND_ROOT_PATH_BOTH)
graft_require("xxHash's header" libxxhash-dev GRAFT_XXHASH_INCLUDE_DIR)

if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  list(PREPEND CMAKE_FIND_LIBRARY_SUFFIXES ${CMAKE_STATIC_LIBRARY_SUFFIX}) # A wheel holds what it needs.
endif()

if(GRAFT_BUILD_FORMATS)
  graft_find_dependency(protobuf_c protobuf-c/protobuf-c.h protobuf-c)
  graft_require("protobuf-c's header and library" libprotobuf-c-dev TARGET graft::protobuf_c)

  # The generator is a plug-in for protoc. Older releases also run alone as protoc-c, which takes no plug-ins.
  find_program(GRAFT_PROTOC_C NAMES protoc protoc-c NAMES_PER_DIR)
  set(protoc ${GRAFT_PROTOC_C})
  if(GRAFT_PROTOC_C AND NOT GRAFT_PROTOC_C MATCHES "protoc-c[^/]*$")
    cmake_path(GET GRAFT_PROTOC_C PARENT_PATH protoc_dir)
    find_program(GRAFT_PROTOC_GEN_C protoc-gen-c HINTS ${protoc_dir})
    list(APPEND protoc --plugin=protoc-gen-c=${GRAFT_PROTOC_GEN_C})
  endif()
  graft_require("protobuf-c's code generator" protobuf-c-compiler NOT protoc MATCHES "-NOTFOUND$")
endif()

if(GRAFT_BUILD_FORMATS AND (GRAFT_BUILD_CLI OR GRAFT_BUILD_PYTHON))
  graft_find_dependency(jansson jansson.h jansson)
  graft_require("Jansson's header and library" libjansson-dev TARGET graft::jansson)
endif()

if(GRAFT_BUILD_FORMATS AND GRAFT_BUILD_PYTHON)
  find_package(Python 3.10 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  graft_require("the headers of Python 3.10 or later" python3-dev Python_FOUND)
endif()

if(missing)
  message(FATAL_ERROR "graft needs these to build, and cannot find them:${missing}\n"
    "On Debian or Ubuntu, run:\n  sudo apt install${missing_packages}\n"
    "If they are in a prefix of their own, name it in CMAKE_PREFIX_PATH.")
endif()
