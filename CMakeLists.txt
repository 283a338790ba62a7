cmake_minimum_required(VERSION 3.25)
project(reeve VERSION 0.2.0 DESCRIPTION "An application server for C++" LANGUAGES CXX)

# Inside another project, as FetchContent puts it, Reeve is the SDK alone.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_subdirectory(modules/sdk)
  return()
endif()

enable_language(C)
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

include(scripts/cmake/Packaging.cmake)
