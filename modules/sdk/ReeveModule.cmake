# reeve_add_module(NAME SOURCES file... [APPLICATION folder] [MODULE sub-folder] [BEANS] [DESCRIPTORS folder...])
#
# Builds the library NAME.so inside a folder that `reeve deploy` takes. The project's shared libraries that it links are
# copied beside it.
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

  _reeve_remove_stale(${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.reeve-descriptors "${copies}")

  add_library(${name} MODULE ${ARG_SOURCES} ${copies})
  target_link_libraries(${name} PRIVATE reeve::sdk)
  # With GNU unique symbols a library shares its statics with the next version, and never unloads.
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  cmake_path(SET output NORMALIZE ${ARG_APPLICATION}/${ARG_MODULE}/${lib})
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${output}
                                           CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

  # What the module links is known only when the whole project has been read.
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]] CALL _reeve_list_shared [[${name}]])")
  add_custom_command(TARGET ${name} POST_BUILD VERBATIM
                     COMMAND ${CMAKE_COMMAND} "-DFOLDER=$<TARGET_FILE_DIR:${name}>"
                             "-DLIBRARIES=$<GENEX_EVAL:$<TARGET_PROPERTY:${name},REEVE_SHARED_FILES>>"
                             "-DRECORD=${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.reeve-libraries"
                             -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
endfunction()

# Sets the module's property REEVE_SHARED_FILES to the files of the project's shared libraries that it links, directly or
# through other targets.
function(_reeve_list_shared module)
  set(pending ${module})
  set(seen)
  set(files)
  while(NOT "${pending}" STREQUAL "")
    list(POP_FRONT pending target)
    list(FIND seen ${target} position)
    if(NOT TARGET ${target} OR position GREATER -1)
      continue()
    endif()
    list(APPEND seen ${target})
    get_property(is_imported TARGET ${target} PROPERTY IMPORTED)
    get_property(type TARGET ${target} PROPERTY TYPE)
    if(type STREQUAL "SHARED_LIBRARY" AND NOT is_imported)
      list(APPEND files "$<TARGET_SONAME_FILE:${target}>")
    endif()
    get_property(private TARGET ${target} PROPERTY LINK_LIBRARIES)
    get_property(public TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
    # The names may stand inside generator expressions, such as $<LINK_ONLY:common>.
    string(REGEX MATCHALL "[A-Za-z0-9_.+-]+(::[A-Za-z0-9_.+-]+)*" names "${private};${public}")
    list(APPEND pending ${names})
  endwhile()
  set_property(TARGET ${module} PROPERTY REEVE_SHARED_FILES ${files})
endfunction()

# Removes the files that the last build copied and this one does not. `record` remembers them.
function(_reeve_remove_stale record files)
  if(EXISTS ${record})
    file(READ ${record} earlier)
    foreach(file IN LISTS earlier)
      list(FIND files ${file} position)
      if(position EQUAL -1)
        file(REMOVE ${file})
      endif()
    endforeach()
  endif()
  file(WRITE ${record} "${files}")
endfunction()

# After a module is linked, this file runs as a script that copies LIBRARIES into FOLDER.
if(CMAKE_SCRIPT_MODE_FILE AND DEFINED RECORD)
  set(copies)
  foreach(library IN LISTS LIBRARIES)
    cmake_path(GET library FILENAME file)
    if(NOT library STREQUAL "${FOLDER}/${file}")
      configure_file(${library} ${FOLDER}/${file} COPYONLY)
      list(APPEND copies ${FOLDER}/${file})
    endif()
  endforeach()
  _reeve_remove_stale(${RECORD} "${copies}")
endif()
