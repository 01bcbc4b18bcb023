# Embeds the back-end descriptions in the command. NAME.json becomes backends/NAME.inc, for commands/backends.c.
file(GLOB descriptions CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.json)
set(embed ${PROJECT_SOURCE_DIR}/src/formats/embed.cmake)
foreach(description IN LISTS descriptions)
  cmake_path(GET description STEM stem)
  add_custom_command(
    OUTPUT ${generated_dir}/backends/${stem}.inc
    COMMAND ${CMAKE_COMMAND} -Dinput=${description} -Doutput=${generated_dir}/backends/${stem}.inc -P ${embed}
    DEPENDS ${description} ${embed} VERBATIM)
  list(APPEND embedded_backends ${generated_dir}/backends/${stem}.inc)
endforeach()
add_custom_target(graft_embedded_backends DEPENDS ${embedded_backends})
