# The libraries that the system tests deploy. Each lands in tests/libraries/NAME/WEB-INF/lib.
set(libraries ${PROJECT_BINARY_DIR}/tests/libraries)
foreach(name calendar probe components member greedy own_process service live sessions traced)
  file(GLOB sources CONFIGURE_DEPENDS modules/${name}*.cpp)
  reeve_add_module(${name} SOURCES ${sources} APPLICATION ${libraries}/${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
endforeach()

# Built as the manual's shortest command builds a library, with GNU unique symbols and nothing hidden.
file(GLOB_RECURSE sdk_headers ${PROJECT_SOURCE_DIR}/modules/sdk/include/*)
set(plain_source ${CMAKE_CURRENT_SOURCE_DIR}/modules/plain.cpp)
foreach(version 1 2)
  add_custom_command(OUTPUT ${libraries}/plain${version}.so DEPENDS ${plain_source} ${sdk_headers} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E make_directory ${libraries}
                     COMMAND g++ -std=c++20 -shared -fPIC -I ${PROJECT_SOURCE_DIR}/modules/sdk/include -DVERSION=${version}
                             ${plain_source} -o ${libraries}/plain${version}.so)
endforeach()
add_library(plain_for_lint OBJECT EXCLUDE_FROM_ALL ${plain_source})
target_link_libraries(plain_for_lint PRIVATE reeve::sdk)
target_compile_definitions(plain_for_lint PRIVATE VERSION=1)

# These are preloaded into a server.
foreach(name kill_switch shifted_clock)
  add_library(${name} MODULE modules/${name}.cpp)
  target_compile_options(${name} PRIVATE -fno-sanitize=all)
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${libraries} CXX_VISIBILITY_PRESET default)
endforeach()

add_custom_target(system_tests DEPENDS ${libraries}/plain1.so ${libraries}/plain2.so)
add_dependencies(system_tests reeve samples kill_switch shifted_clock)
add_dependencies(system_tests calendar probe components member greedy own_process service live sessions traced)
