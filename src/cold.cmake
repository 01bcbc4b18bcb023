# The folders that the libraries compile for size: their time goes to the system's calls, or to the graph's and the
# analyses' own functions. The command has no limit on its size, and is left as it is.
file(GLOB_RECURSE cold_sources CONFIGURE_DEPENDS
  os/*.c compare/*.c graph/notation/*.c analysis/costs/*.c segment/costs/*.c segment/support/*.c passes/*.c
  formats/compare/*.c formats/files/*.c formats/tensorflow/savedmodel/*.c formats/tensorflow/freeze/*.c
  formats/tensorflow/variables/*.c)
list(FILTER cold_sources EXCLUDE REGEX "/passes/(cleanup/.*|rewrite/[a-z_]*|partition/encapsulate)\\.c$")
file(GLOB cold_files CONFIGURE_DEPENDS formats/*.c formats/onnx/shapes/*.c formats/tensorflow/graphdef/shapes/*.c)

# Single files of the other folders, which run once for a model or for a few of its nodes.
function(add_cold_files folder)
  list(TRANSFORM ARGN REPLACE ".+" "${folder}/\\0.c" OUTPUT_VARIABLE files)
  set(cold_files ${cold_files} ${files} PARENT_SCOPE)
endfunction()
add_cold_files(graph declared op_names regions verify)
add_cold_files(analysis/shapes inputs open_sizes variables)
add_cold_files(segment explain options settings suggest)
add_cold_files(segment/stages layers refusals split starts tasks whole_layers)
add_cold_files(passes/rewrite gradients rewrite_pass spelling)
add_cold_files(formats/onnx compare contexts external faults functions unknown_ops)
add_cold_files(formats/onnx/save blobs computed data_files folder pack)
add_cold_files(formats/tensorflow/checkpoint index locate shards)
add_cold_files(formats/tensorflow/graphdef debug_info engine faults gradients weights)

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

# Folding streams whole weights through the loops of these files, which gcc's -O2 would leave unvectorised.
set_source_files_properties(analysis/ops/arithmetic.c analysis/ops/dense.c analysis/ops/elements.c PROPERTIES
  COMPILE_OPTIONS "$<$<AND:$<CONFIG:Release>,$<C_COMPILER_ID:GNU>>:-fvect-cost-model=dynamic>")
