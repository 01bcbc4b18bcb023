# graft_add_example(SOURCE EXPECTED ARGUMENT...): a program, and tests that it succeeds and prints EXPECTED.
function(graft_add_example source expected)
  cmake_path(GET source STEM stem)
  add_executable(example_${stem} ${source})
  graft_target_defaults(example_${stem})
  target_link_libraries(example_${stem} PRIVATE graft::graft)
  add_test(NAME example_${stem} COMMAND example_${stem} ${ARGN})
  # ctest ignores the exit status of a test whose output it matches.
  add_test(NAME example_${stem}_output COMMAND example_${stem} ${ARGN})
  set_tests_properties(example_${stem}_output PROPERTIES
    PASS_REGULAR_EXPRESSION ${expected} DEPENDS example_${stem})
endfunction()

set(model ${CMAKE_CURRENT_SOURCE_DIR}/tiny_model.pb)
graft_add_example(partition.c "^3 functions\n$" ${model} partition.pb)
graft_add_example(custom_pass.c "clip: changed, 2 clipped\npartition: changed[^\n]*\n$" ${model} custom_pass.pb)
graft_add_example(own_dialect.c "= Launch.x.*\nwide = Dense.*\nfunction .*keeps 24 bytes")
set_property(TARGET example_own_dialect PROPERTY LINK_LIBRARIES graft::core)
if(CMAKE_CXX_COMPILER)
  graft_add_example(convert.cpp "^1 fused\n[^ ]* Conv2D BiasAdd Relu\n[^ ]* Conv2D BiasAdd Relu\n$" ${model} convert.pb)
  graft_add_example(compile.cpp "^graft_segment_0: [0-9]+ bytes\n.*Erf stays on the host"
                    ${CMAKE_CURRENT_SOURCE_DIR}/tiny_model.onnx.pbtxt compile.onnx)
endif()

# The plug-ins are built if their host's headers are given. examples/build-plugin does that.
set(GRAFT_TENSORFLOW_PREFIX "" CACHE PATH "A conda-forge environment with TensorFlow")
set(GRAFT_ONNXRUNTIME_PREFIX "" CACHE PATH "A prefix with ONNX Runtime's headers")

function(graft_add_plugin name include_dir)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  add_library(graft_${name} MODULE EXCLUDE_FROM_ALL ${sources})
  graft_target_defaults(graft_${name})
  target_include_directories(graft_${name} SYSTEM PRIVATE ${include_dir})
  target_link_libraries(graft_${name} PRIVATE ${ARGN})
  target_link_options(graft_${name} PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--gc-sections>)
endfunction()

if(GRAFT_TENSORFLOW_PREFIX)
  file(GLOB candidates ${GRAFT_TENSORFLOW_PREFIX}/lib/python3*/site-packages/tensorflow/include)
  find_path(GRAFT_TENSORFLOW_INCLUDE_DIR tensorflow/c/experimental/grappler/grappler.h HINTS ${candidates} REQUIRED)
  find_library(GRAFT_TENSORFLOW_CC tensorflow_cc HINTS ${GRAFT_TENSORFLOW_PREFIX}/lib REQUIRED)
  find_library(GRAFT_TENSORFLOW_FRAMEWORK tensorflow_framework HINTS ${GRAFT_TENSORFLOW_PREFIX}/lib REQUIRED)
  graft_add_plugin(tensorflow_plugin ${GRAFT_TENSORFLOW_INCLUDE_DIR}
                   graft::graft ${GRAFT_TENSORFLOW_CC} ${GRAFT_TENSORFLOW_FRAMEWORK})
endif()

if(GRAFT_ONNXRUNTIME_PREFIX)
  find_path(GRAFT_ONNXRUNTIME_INCLUDE_DIR onnxruntime_ep_c_api.h HINTS ${GRAFT_ONNXRUNTIME_PREFIX}/include
            PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
  graft_add_plugin(onnxruntime_provider ${GRAFT_ONNXRUNTIME_INCLUDE_DIR} graft::core ${math_library})
endif()
