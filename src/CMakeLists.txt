# Counts ABI breaks. New functions, and new fields of options that the library only reads, leave it alone.
set(soversion 1)
set(generated_dir ${PROJECT_BINARY_DIR}/generated)
if(NOT BUILD_SHARED_LIBS)
  set(linkage_define GRAFT_STATIC_DEFINE)
endif()

include(dependencies.cmake)

# xxHash's header is copied, since in a cross build its folder may also hold the build machine's libc.
configure_file(${GRAFT_XXHASH_INCLUDE_DIR}/xxhash.h ${generated_dir}/xxhash.h COPYONLY)

include(CheckSymbolExists)
check_symbol_exists(__i386__ "" GRAFT_TARGETS_I386)

# Packed relocations take a tenth of a megabyte off a shared library. Both the linker and libc must know them.
if(BUILD_SHARED_LIBS AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:-z,pack-relative-relocs,--fatal-warnings)
  check_symbol_exists(DT_RELR elf.h GRAFT_PACKS_RELOCATIONS)
  unset(CMAKE_REQUIRED_LINK_OPTIONS)
endif()

set(is_released_library $<AND:$<CONFIG:Release>,$<NOT:$<BOOL:$<TARGET_PROPERTY:GRAFT_FOR_SPEED>>>>)

# The settings of a target that compiles the library's sources.
function(graft_library_sources target)
  graft_target_defaults(${target})
  target_compile_definitions(${target} PRIVATE GRAFT_BUILDING_LIBRARY ${linkage_define})
  # Separate sections let a host's linker drop what it does not call.
  if(MSVC)
    target_compile_options(${target} PRIVATE /Gy /Gw)
  elseif(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
    target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections)
  endif()
  # A folded value is rounded once for each op, on every platform. The x87 would round twice, and clang would fuse
  # a product and a sum.
  target_compile_options(${target} PRIVATE
    "$<$<BOOL:${GRAFT_TARGETS_I386}>:-msse2;-mfpmath=sse>" $<$<C_COMPILER_ID:Clang,AppleClang>:-ffp-contract=off>)
  # gcc's padding before functions and jump targets adds a thirtieth, and gains no measurable time.
  target_compile_options(${target} PRIVATE $<$<C_COMPILER_ID:GNU>:-fno-align-functions -fno-align-jumps>)
  # These parts of gcc's -O2 copy or pad code, which adds a tenth and gains little. Only the libraries' size matters.
  set(compact -fno-reorder-blocks-and-partition -fno-partial-inlining -freorder-blocks-algorithm=simple
    -fno-inline-functions -fno-tree-ch -fno-tree-pre -fno-caller-saves -fno-align-loops)
  target_compile_options(${target} PRIVATE "$<$<AND:${is_released_library},$<C_COMPILER_ID:GNU>>:${compact}>")
  # Calls to memcpy and the like are frequent, and short enough for a stub to show.
  target_compile_options(${target} PRIVATE $<$<AND:$<PLATFORM_ID:Linux>,$<C_COMPILER_ID:GNU,Clang>>:-fno-plt>)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include .)
  target_include_directories(${target} SYSTEM PRIVATE ${generated_dir})
endfunction()

# graft_add_library(NAME FILE_NAME OBJECTS...) makes graft::NAME. The formats call the core's hidden
# functions, so graft::graft holds the core's objects too and does not link graft::core.
function(graft_add_library name file_name)
  add_library(graft_${name} ${ARGN})
  add_library(graft::${name} ALIAS graft_${name})
  set_target_properties(graft_${name} PROPERTIES
    EXPORT_NAME ${name} OUTPUT_NAME ${file_name} VERSION ${PROJECT_VERSION} SOVERSION ${soversion})
  target_link_libraries(graft_${name} PRIVATE ${math_library})
  target_compile_definitions(graft_${name} INTERFACE ${linkage_define})
  target_include_directories(graft_${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  if(BUILD_SHARED_LIBS AND CMAKE_SYSTEM_NAME STREQUAL Linux)
    # Calls within a library stay within it. A protobuf-c archive must not add to its exports.
    target_link_options(graft_${name} PRIVATE LINKER:-Bsymbolic-functions,--exclude-libs,ALL,--gc-sections
      $<$<BOOL:${GRAFT_PACKS_RELOCATIONS}>:LINKER:-z,pack-relative-relocs>)
  endif()
endfunction()

include(cold.cmake)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS base/*.c graph/*.c analysis/*.c segment/*.c passes/*.c
  compare/*.c)
list(FILTER core_sources EXCLUDE REGEX "/base/stdio_file\\.c$") # graft::core alone has it: see base/file.h.
add_library(graft_core_objects OBJECT ${core_sources})
graft_library_sources(graft_core_objects)
add_library(graft_stdio_objects OBJECT base/stdio_file.c)
graft_library_sources(graft_stdio_objects)
graft_add_library(core graft_core $<TARGET_OBJECTS:graft_core_objects> $<TARGET_OBJECTS:graft_stdio_objects>)

if(NOT GRAFT_BUILD_FORMATS)
  return()
endif()

file(GLOB schemas CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/*.proto)
foreach(schema IN LISTS schemas)
  cmake_path(GET schema STEM stem)
  add_custom_command(
    OUTPUT ${generated_dir}/${stem}.pb-c.c ${generated_dir}/${stem}.pb-c.h
    COMMAND ${protoc} -I ${PROJECT_SOURCE_DIR}/proto --c_out=${generated_dir} ${schema}
    DEPENDS ${schemas} VERBATIM)
  list(APPEND generated_sources ${generated_dir}/${stem}.pb-c.c)
endforeach()
# Of the hundreds of generated functions, only those that copy a message's defaults ever run. Nothing unwinds them.
set_source_files_properties(${generated_sources} PROPERTIES COMPILE_OPTIONS
  "$<$<AND:${can_optimise_size},$<PLATFORM_ID:Linux>>:-Os;-fno-asynchronous-unwind-tables>")

include(formats/rules.cmake)
file(GLOB_RECURSE format_sources CONFIGURE_DEPENDS formats/*.c)
file(GLOB os_sources CONFIGURE_DEPENDS os/*.c os/windows/*.c)
list(APPEND format_sources ${os_sources})
add_library(graft_format_objects OBJECT ${format_sources} ${generated_sources})
graft_library_sources(graft_format_objects)
add_custom_target(graft_generated DEPENDS ${generated_sources})
add_dependencies(graft_format_objects graft_generated)
target_link_libraries(graft_format_objects PRIVATE graft::protobuf_c)

set(all_objects $<TARGET_OBJECTS:graft_core_objects> $<TARGET_OBJECTS:graft_format_objects>)
graft_add_library(graft graft ${all_objects})
target_link_libraries(graft_graft PRIVATE graft::protobuf_c)

# What unit tests link: always an archive, so that they reach the hidden functions.
if(BUILD_SHARED_LIBS)
  add_library(graft_internal STATIC EXCLUDE_FROM_ALL ${all_objects})
  target_compile_definitions(graft_internal INTERFACE GRAFT_STATIC_DEFINE)
  target_include_directories(graft_internal INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(graft_internal PRIVATE graft::protobuf_c ${math_library})
else()
  add_library(graft_internal ALIAS graft_graft)
endif()

if(GRAFT_BUILD_CLI OR GRAFT_BUILD_PYTHON)
  include(frontend/frontend.cmake)
endif()

if(GRAFT_BUILD_CLI)
  file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c os/process/*.c)
  add_executable(graft_cli ${cli_sources})
  graft_add_frontend(graft_cli)
  set_target_properties(graft_cli PROPERTIES
    OUTPUT_NAME graft PDB_NAME graft_cli RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}) # graft.pdb is the DLL's.
endif()

if(GRAFT_BUILD_PYTHON)
  add_subdirectory(python)
endif()
