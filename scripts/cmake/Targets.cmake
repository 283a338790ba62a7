# One folder, one target.

# reeve_speed_up(TARGET HEADERS)
# Makes a target quick to build. A developer's build compiles each file alone, so that an edit recompiles only that
# file, and takes the precompiled HEADERS. With REEVE_UNITY the files are compiled in batches instead.
function(reeve_speed_up target headers)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${REEVE_UNITY} UNITY_BUILD_BATCH_SIZE 16)
  if(NOT REEVE_UNITY AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${headers})
  endif()
endfunction()

# reeve_precompile(TARGET header...)
# Defines TARGET, whose only product is the standard library's and these headers, precompiled.
function(reeve_precompile target)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${target}.cpp CONTENT "")
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/${target}.cpp)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <atomic> <chrono> <condition_variable> <deque>
                            <filesystem> <functional> <map> <memory> <mutex> <optional> <set> <span> <string> <thread>
                            <unordered_map> <variant> <vector> <fmt/format.h> ${ARGN})
endfunction()

reeve_precompile(library_headers)

# reeve_library(NAME [PUBLIC dependency...] [PRIVATE dependency...])
# Builds the current folder, sub-folders included, as the static library reeve_NAME.
function(reeve_library name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(reeve_${name} STATIC ${sources})
  target_include_directories(reeve_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(reeve_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  target_link_libraries(reeve_${name} PRIVATE fmt::fmt)  # the precompiled header is built with its definitions
  reeve_speed_up(reeve_${name} library_headers)
endfunction()

# reeve_test(NAME [THREADED] DEPENDS dependency...)
# Builds the current folder's own files as the GoogleTest program NAME_test. THREADED tests also run under the
# sanitizers.
function(reeve_test name)
  cmake_parse_arguments(ARG "THREADED" "" "DEPENDS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_test PRIVATE ${ARG_DEPENDS} fmt::fmt GTest::gmock_main)
  target_compile_options(${name}_test PRIVATE -O0)  # optimising a test costs more than running it
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  reeve_speed_up(${name}_test test_headers)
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
