# One folder, one target.

# reeve_library(NAME [PUBLIC dependency...] [PRIVATE dependency...])
# Builds the current folder, sub-folders included, as the static library reeve_NAME.
function(reeve_library name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(reeve_${name} STATIC ${sources})
  target_include_directories(reeve_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(reeve_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  set_target_properties(reeve_${name} PROPERTIES UNITY_BUILD ${REEVE_UNITY} UNITY_BUILD_BATCH_SIZE 16)
endfunction()

# reeve_test(NAME [THREADED] DEPENDS dependency...)
# Builds the current folder's own files as the GoogleTest program NAME_test. THREADED tests also run under the
# sanitizers.
function(reeve_test name)
  cmake_parse_arguments(ARG "THREADED" "" "DEPENDS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_test PRIVATE ${ARG_DEPENDS} GTest::gmock_main)
  target_compile_options(${name}_test PRIVATE -O0)  # optimising a test costs more than running it
  set_target_properties(${name}_test PROPERTIES UNITY_BUILD ${REEVE_UNITY} UNITY_BUILD_BATCH_SIZE 16
                                                RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  if(ARG_THREADED)
    add_dependencies(threaded_tests ${name}_test)
    set(labels LABELS threaded)
  endif()
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120 ${labels})
endfunction()

# Adds every folder below the current one that has a CMakeLists.txt.
function(reeve_add_subdirectories)
  file(GLOB_RECURSE lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CMakeLists.txt)
  list(REMOVE_ITEM lists CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# reeve_embed(TARGET FUNCTION FOLDER file...)
# Defines `std::span<const EmbeddedFile> reeve::FUNCTION()` in TARGET, with the text of these files of FOLDER.
function(reeve_embed target function folder)
  set(entries)
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY ${folder} OUTPUT_VARIABLE path)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text)
    string(APPEND entries "    {\"${file}\", R\"reeve_embedded(${text})reeve_embedded\"},\n")
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/scripts/cmake/embedded.cpp.in ${function}.cpp @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                                                     COMPILE_OPTIONS -Wno-overlength-strings)
endfunction()
