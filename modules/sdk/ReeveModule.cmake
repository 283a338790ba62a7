# reeve_add_module(NAME SOURCES file... [APPLICATION folder] [MODULE sub-folder] [BEANS] [DESCRIPTORS folder...]
#                  [STATIC folder])
#
# Builds the library NAME.so inside a folder that `reeve run` and `reeve deploy` take. The project's shared libraries that it links are
# copied beside it.
#
#   APPLICATION  that folder; by default NAME in the current build folder
#   MODULE       the module's folder within it, for an application of several modules
#   BEANS        a bean module: the library goes to lib/, not WEB-INF/lib/
#   DESCRIPTORS  folders to copy along, relative to the current source folder; by default the module's WEB-INF and
#                META-INF
#   STATIC       a folder of static files, relative to the current source folder. What it holds goes to the top of the
#                module, from where it is served
function(reeve_add_module name)
  cmake_parse_arguments(ARG "BEANS" "APPLICATION;MODULE;STATIC" "SOURCES;DESCRIPTORS" ${ARGN})
  if(ARG_UNPARSED_ARGUMENTS OR NOT ARG_SOURCES)
    message(FATAL_ERROR "usage: reeve_add_module(NAME SOURCES file... [APPLICATION folder] [MODULE sub-folder] "
                        "[BEANS] [DESCRIPTORS folder...] [STATIC folder])")
  endif()
  if(NOT ARG_APPLICATION)
    set(ARG_APPLICATION ${CMAKE_CURRENT_BINARY_DIR}/${name})
  endif()
  cmake_path(ABSOLUTE_PATH ARG_APPLICATION BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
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
    _reeve_copy_folder(copies ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/* ${ARG_APPLICATION})
  endforeach()
  if(ARG_STATIC)
    cmake_path(ABSOLUTE_PATH ARG_STATIC NORMALIZE)
    # A folder that holds the sources or the build would publish them.
    cmake_path(IS_PREFIX ARG_STATIC ${CMAKE_CURRENT_SOURCE_DIR}/CMakeLists.txt NORMALIZE holds_sources)
    if(NOT IS_DIRECTORY ${ARG_STATIC} OR holds_sources)
      message(FATAL_ERROR "reeve_add_module: STATIC must name a folder that holds only static files, not ${ARG_STATIC}")
    endif()
    _reeve_copy_folder(copies ${ARG_STATIC} ${ARG_STATIC}/* ${ARG_APPLICATION}/${ARG_MODULE})
  endif()

  _reeve_remove_stale(${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.reeve-descriptors "${copies}")

  add_library(${name} MODULE ${ARG_SOURCES} ${copies})
  target_link_libraries(${name} PRIVATE reeve::sdk)
  # With GNU unique symbols a library shares its statics with the next version, and never unloads.
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  cmake_path(SET output NORMALIZE ${ARG_APPLICATION}/${ARG_MODULE}/${lib})
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${output}
                                           CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                                           REEVE_APPLICATION ${ARG_APPLICATION})

  # What the module links is known only when the whole project has been read.
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]] CALL _reeve_list_shared [[${name}]])")
  add_custom_command(TARGET ${name} POST_BUILD VERBATIM
                     COMMAND ${CMAKE_COMMAND} "-DFOLDER=$<TARGET_FILE_DIR:${name}>"
                             "-DLIBRARIES=$<GENEX_EVAL:$<TARGET_PROPERTY:${name},REEVE_SHARED_FILES>>"
                             "-DRECORD=${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.reeve-libraries"
                             -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
endfunction()

# reeve_add_test(NAME MODULE module SOURCES file...)
#
# Builds the GoogleTest program NAME, in which a reeve::testing::App runs the module's application. ctest runs its tests
# if the project has called enable_testing().
function(reeve_add_test name)
  cmake_parse_arguments(ARG "" "MODULE" "SOURCES" ${ARGN})
  if(ARG_UNPARSED_ARGUMENTS OR NOT ARG_MODULE OR NOT ARG_SOURCES)
    message(FATAL_ERROR "usage: reeve_add_test(NAME MODULE module SOURCES file...)")
  endif()
  if(NOT TARGET GTest::gtest_main)
    find_package(GTest REQUIRED)
  endif()
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE GTest::gtest_main)
  reeve_use_test_kit(${name} ${ARG_MODULE})
  include(GoogleTest)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST)
endfunction()

# reeve_use_test_kit(TARGET MODULE)
#
# For a test program of any framework: builds the module first, and tells <reeve/testing.hpp> where the module's
# application and the server are.
function(reeve_use_test_kit target module)
  target_link_libraries(${target} PRIVATE reeve::sdk)
  add_dependencies(${target} ${module})
  target_compile_definitions(${target} PRIVATE
                             "REEVE_TEST_APPLICATION=\"$<TARGET_PROPERTY:${module},REEVE_APPLICATION>\"")
  # With the SDK alone there is no such target, and the test looks for the server when it runs.
  if(TARGET reeve::server)
    add_dependencies(${target} reeve::server)
    target_compile_definitions(${target} PRIVATE "REEVE_PROGRAM=\"$<TARGET_FILE:reeve::server>\"")
  endif()
endfunction()

# Adds rules that copy the files which match `pattern`, from below `from` to the same place below `to`. Appends the
# copies to the list named `list`.
function(_reeve_copy_folder list from pattern to)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${from} ${pattern})
  foreach(file IN LISTS files)
    cmake_path(SET copy NORMALIZE ${to}/${file})
    add_custom_command(OUTPUT ${copy} DEPENDS ${from}/${file} VERBATIM
                       COMMAND ${CMAKE_COMMAND} -E copy ${from}/${file} ${copy})
    set_source_files_properties(${copy} PROPERTIES HEADER_FILE_ONLY ON)  # a static file may end in .c
    list(APPEND ${list} ${copy})
  endforeach()
  set(${list} ${${list}} PARENT_SCOPE)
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
