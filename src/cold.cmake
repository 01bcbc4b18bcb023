# The sources that the libraries compile for size. They read options and rules, write reports, or serve jobs that
# are small beside loading and saving. The command has no limit on its size, and is left as it is.
file(GLOB_RECURSE cold_sources CONFIGURE_DEPENDS
  analysis/costs/*.c analysis/sizes/*.c compare/*.c graph/notation/*.c os/*.c
  formats/compare/*.c formats/files/*.c formats/onnx/shapes/*.c formats/tensorflow/graphdef/shapes/*.c
  formats/tensorflow/savedmodel/*.c
  passes/layout/*.c passes/lower/*.c passes/rewrite/parse/*.c passes/shapes/*.c passes/simplify/*.c
  passes/submodel/*.c segment/costs/*.c segment/stages/*.c)
file(GLOB cold_passes CONFIGURE_DEPENDS passes/cleanup/*.c passes/inline/*.c passes/utils/*.c
  formats/protobuf/text/*.c)
list(APPEND cold_sources ${cold_passes} passes/partition/dedupe_ports.c passes/partition/engine.c
  passes/partition/repeat.c)
list(APPEND cold_sources
  analysis/ops/assemble.c analysis/ops/gather.c analysis/ops/join.c analysis/ops/products.c analysis/ops/reshape.c
  analysis/ops/symbolic.c analysis/ops/window.c passes/rewrite/functions.c passes/rewrite/tensors.c
  analysis/ops/recipe.c analysis/shapes/evaluate.c analysis/shapes/variables.c passes/rewrite/sizes.c
  graph/verify.c passes/rewrite/spelling.c segment/support/op_limits.c
  analysis/ops/formula.c analysis/shapes/frames.c analysis/shapes/inputs.c analysis/shapes/query.c
  analysis/shapes/open_sizes.c analysis/shapes/regions.c
  formats/faults.c formats/foreign.c formats/onnx/compare.c formats/onnx/external.c formats/onnx/faults.c
  formats/onnx/save_files.c formats/tensorflow/graphdef/faults.c
  passes/manager.c passes/partition/calibration.c passes/partition/prepare.c passes/pipeline.c
  segment/explain.c segment/options.c segment/settings.c segment/suggest.c segment/support/engine_limits.c
  segment/support/pins.c segment/support/static_shapes.c)
set(is_library $<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>)
set_source_files_properties(${cold_sources} PROPERTIES
  COMPILE_OPTIONS "$<$<AND:$<CONFIG:Release>,$<C_COMPILER_ID:GNU,Clang,AppleClang>,${is_library}>:-Os>")
