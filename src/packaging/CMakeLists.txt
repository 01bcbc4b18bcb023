# Install rules, and the CMake and pkg-config descriptions. All of them can be moved after installing.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(libraries core)
set(pc_name_core graft-core)
if(TARGET graft_graft)
  list(APPEND libraries graft)
  set(pc_name_graft graft)
  set(pc_requires_graft "libprotobuf-c >= 1.4")
endif()
if(math_library)
  set(pc_math " -l${math_library}")
endif()
if(BUILD_SHARED_LIBS)
  set(pc_private_libs ${pc_math})
  set(pc_requires_field Requires.private)
else()
  # An archive cannot be linked without what it needs, whether or not the consumer says --static.
  set(pc_requires_field Requires)
  set(pc_libs ${pc_math})
  set(pc_defines " -DGRAFT_STATIC_DEFINE")
endif()

# The rules for one layout. Generated files go in work_dir, and further arguments to each install().
function(graft_install work_dir prefix bindir libdir includedir docdir)
  set(config_dir ${libdir}/cmake/graft)
  cmake_path(APPEND prefix ${libdir} pkgconfig OUTPUT_VARIABLE full_pc_dir)
  cmake_path(APPEND prefix ${includedir} OUTPUT_VARIABLE pc_includedir)
  cmake_path(RELATIVE_PATH pc_includedir BASE_DIRECTORY ${full_pc_dir})
  cmake_path(GET work_dir FILENAME layout)

  # Each library has its own export set, so that using graft::core never looks for protobuf-c.
  foreach(name IN LISTS libraries)
    install(TARGETS graft_${name} EXPORT graft-${name}-${layout}
            RUNTIME DESTINATION ${bindir} ${ARGN} LIBRARY DESTINATION ${libdir} ${ARGN}
            ARCHIVE DESTINATION ${libdir} ${ARGN} INCLUDES DESTINATION ${includedir})
    install(EXPORT graft-${name}-${layout} FILE graft-${name}-targets.cmake NAMESPACE graft::
            DESTINATION ${config_dir} ${ARGN})
    get_target_property(pc_library graft_${name} OUTPUT_NAME)
    set(pc_name ${pc_name_${name}})
    set(pc_requires ${pc_requires_${name}})
    configure_file(graft.pc.in ${work_dir}/${pc_name}.pc @ONLY)
    install(FILES ${work_dir}/${pc_name}.pc DESTINATION ${libdir}/pkgconfig ${ARGN})
  endforeach()
  if(TARGET graft_cli)
    install(TARGETS graft_cli RUNTIME DESTINATION ${bindir} ${ARGN})
  endif()

  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/graft DESTINATION ${includedir} ${ARGN}
          FILES_MATCHING PATTERN *.h PATTERN *.hpp)
  install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${PROJECT_SOURCE_DIR}/LICENSE
          DESTINATION ${docdir} ${ARGN})
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${docdir} ${ARGN})

  configure_package_config_file(graft-config.cmake.in ${work_dir}/graft-config.cmake
    INSTALL_DESTINATION ${config_dir} INSTALL_PREFIX ${prefix})
  write_basic_package_version_file(${work_dir}/graft-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(FILES ${work_dir}/graft-config.cmake ${work_dir}/graft-config-version.cmake find-dependency.cmake
          DESTINATION ${config_dir} ${ARGN})
endfunction()

if(TARGET graft_cli AND BUILD_SHARED_LIBS AND NOT DEFINED CMAKE_INSTALL_RPATH)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  if(APPLE)
    set_target_properties(graft_cli PROPERTIES INSTALL_RPATH @loader_path/${bin_to_lib})
  else()
    set_target_properties(graft_cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  endif()
endif()

graft_install(${CMAKE_CURRENT_BINARY_DIR}/prefix "${CMAKE_INSTALL_PREFIX}" ${CMAKE_INSTALL_BINDIR}
              ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_INCLUDEDIR} ${CMAKE_INSTALL_DATAROOTDIR}/doc/graft)

if(PROJECT_IS_TOP_LEVEL AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  include(deb.cmake)
endif()
