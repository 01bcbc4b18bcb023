# The folders that the libraries compile for size: their time goes to the system's calls, or to the graph's and the
# analyses' own functions. The command has no limit on its size, and is left as it is.
file(GLOB_RECURSE cold_sources CONFIGURE_DEPENDS
  os/*.c compare/*.c graph/notation/*.c analysis/costs/*.c segment/costs/*.c segment/support/*.c passes/*.c
  formats/compare/*.c formats/files/*.c formats/tensorflow/savedmodel/*.c)
list(FILTER cold_sources EXCLUDE REGEX "/passes/(cleanup/.*|rewrite/[a-z_]*|partition/encapsulate)\\.c$")
file(GLOB cold_files CONFIGURE_DEPENDS formats/*.c formats/onnx/shapes/*.c formats/tensorflow/graphdef/shapes/*.c)
set(can_optimise_size $<AND:${is_released_library},$<C_COMPILER_ID:GNU,Clang,AppleClang>>)
set_source_files_properties(${cold_sources} ${cold_files} PROPERTIES COMPILE_OPTIONS $<${can_optimise_size}:-Os>)

# The main job's inner loops get back what gcc's compact options took, which saves it a thirtieth of its time.
file(GLOB hot_sources CONFIGURE_DEPENDS
  base/table.c graph/draft*.c graph/journal.c graph/links.c graph/order.c segment/boundary.c segment/record.c
  segment/strategy/problem.c passes/partition/encapsulate.c formats/protobuf/emitter.c formats/protobuf/wire.c
  formats/tensorflow/graphdef/load*.c formats/tensorflow/graphdef/save*.c)
set(fast -freorder-blocks-algorithm=stc -finline-functions -ftree-ch -ftree-pre -fcaller-saves -falign-loops)
set_source_files_properties(${hot_sources} PROPERTIES
  COMPILE_OPTIONS "$<$<AND:${is_released_library},$<C_COMPILER_ID:GNU>>:${fast}>")
