# reeve_add_module(NAME SOURCES file... [APPLICATION folder] [MODULE sub-folder] [BEANS] [DESCRIPTORS folder...])
#
# Builds the library NAME.so inside a folder that `reeve deploy` takes.
#
#   APPLICATION  that folder; by default NAME in the current build folder
#   MODULE       the module's folder within it, for an application of several modules
#   BEANS        a bean module: the library goes to lib/, not WEB-INF/lib/
#   DESCRIPTORS  folders to copy along, relative to the current source folder; by default the module's WEB-INF and
#                META-INF
function(reeve_add_module name)
  cmake_parse_arguments(ARG "BEANS" "APPLICATION;MODULE" "SOURCES;DESCRIPTORS" ${ARGN})
  if(ARG_UNPARSED_ARGUMENTS OR NOT ARG_SOURCES)
    message(FATAL_ERROR "usage: reeve_add_module(NAME SOURCES file... [APPLICATION folder] [MODULE sub-folder] "
                        "[BEANS] [DESCRIPTORS folder...])")
  endif()
  if(NOT ARG_APPLICATION)
    set(ARG_APPLICATION ${CMAKE_CURRENT_BINARY_DIR}/${name})
  endif()
  if(NOT ARG_MODULE)
    set(ARG_MODULE .)
  endif()
  if(NOT ARG_DESCRIPTORS)
    set(ARG_DESCRIPTORS ${ARG_MODULE}/WEB-INF ${ARG_MODULE}/META-INF)
  endif()
  set(lib WEB-INF/lib)
  if(ARG_BEANS)
    set(lib lib)
  endif()

  set(copies)
  foreach(folder IN LISTS ARG_DESCRIPTORS)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*)
    foreach(file IN LISTS files)
      cmake_path(SET copy NORMALIZE ${ARG_APPLICATION}/${file})
      add_custom_command(OUTPUT ${copy} DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${file} VERBATIM
                         COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${copy})
      list(APPEND copies ${copy})
    endforeach()
  endforeach()

  add_library(${name} MODULE ${ARG_SOURCES} ${copies})
  target_link_libraries(${name} PRIVATE reeve::sdk)
  # With GNU unique symbols a library shares its statics with the next version, and never unloads.
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  cmake_path(SET output NORMALIZE ${ARG_APPLICATION}/${ARG_MODULE}/${lib})
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${output}
                                           CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()
