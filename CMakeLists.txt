cmake_minimum_required(VERSION 3.25)
project(reeve VERSION 0.1.0 DESCRIPTION "An application server for C++" LANGUAGES C CXX)

option(REEVE_BUILD_TESTS "Build the tests" ON)

include(scripts/cmake/Toolchain.cmake)
include(scripts/cmake/Dependencies.cmake)
include(scripts/cmake/Targets.cmake)

add_subdirectory(descriptors)
add_subdirectory(modules)
add_subdirectory(server)
add_subdirectory(plugins)

if(REEVE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
