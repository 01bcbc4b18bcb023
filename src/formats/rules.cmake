# Embeds each dialect's rule sets and layout tables. DIALECT/NAME.rules becomes rules/DIALECT/NAME.inc, which the
# dialect's presets.c includes.
file(GLOB_RECURSE rule_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_LIST_DIR} ${CMAKE_CURRENT_LIST_DIR}/*.rules)
foreach(rule_file IN LISTS rule_files)
  cmake_path(REPLACE_EXTENSION rule_file inc OUTPUT_VARIABLE embedded)
  add_custom_command(
    OUTPUT ${generated_dir}/rules/${embedded}
    COMMAND ${CMAKE_COMMAND} -Dinput=${CMAKE_CURRENT_LIST_DIR}/${rule_file}
            -Doutput=${generated_dir}/rules/${embedded} -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
    DEPENDS ${CMAKE_CURRENT_LIST_DIR}/${rule_file} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake VERBATIM)
  list(APPEND generated_sources ${generated_dir}/rules/${embedded})
endforeach()
