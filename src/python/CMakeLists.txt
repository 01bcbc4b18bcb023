# The Python module. The build folder's python/graft is the whole package, ready to import.
set(package_dir ${PROJECT_BINARY_DIR}/python/graft)

file(GLOB module_sources CONFIGURE_DEPENDS *.c)
add_library(graft_python MODULE ${module_sources})
graft_add_frontend(graft_python)
target_compile_definitions(graft_python PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(graft_python PRIVATE Python::Module)
set_target_properties(graft_python PROPERTIES
  PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY $<1:${package_dir}>)
if(WIN32)
  set_target_properties(graft_python PROPERTIES SUFFIX .pyd)
endif()

file(GLOB package_files CONFIGURE_DEPENDS graft/*.py graft/*.pyi graft/py.typed)
add_custom_target(graft_python_files
  COMMAND ${CMAKE_COMMAND} -E make_directory ${package_dir}
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${package_files} ${package_dir} VERBATIM)
add_dependencies(graft_python graft_python_files)
