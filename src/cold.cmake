# The folders that the libraries compile for size: their time goes to the system's calls, or to the graph's and the
# analyses' own functions. The command has no limit on its size, and is left as it is.
file(GLOB_RECURSE cold_sources CONFIGURE_DEPENDS
  os/*.c compare/*.c graph/notation/*.c analysis/costs/*.c segment/costs/*.c segment/support/*.c passes/*.c
  formats/compare/*.c formats/files/*.c formats/tensorflow/savedmodel/*.c)
list(FILTER cold_sources EXCLUDE REGEX "/passes/(cleanup/.*|rewrite/[a-z_]*|partition/encapsulate)\\.c$")
file(GLOB cold_files CONFIGURE_DEPENDS formats/*.c formats/onnx/shapes/*.c formats/tensorflow/graphdef/shapes/*.c)
set(can_optimise_size $<AND:${is_released_library},$<C_COMPILER_ID:GNU,Clang,AppleClang>>)
set_source_files_properties(${cold_sources} ${cold_files} PROPERTIES COMPILE_OPTIONS $<${can_optimise_size}:-Os>)
