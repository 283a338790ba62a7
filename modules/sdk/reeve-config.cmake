# For find_package(reeve): the header-only target reeve::sdk, the program reeve::server, reeve_add_module and
# reeve_add_test.

if(NOT TARGET reeve::sdk)
  add_library(reeve::sdk INTERFACE IMPORTED)
  # The headers lie beside this file in the source tree. Installed, it is in PREFIX/lib/cmake/reeve, which CMake may
  # have reached through a link such as /lib.
  set(_reeve_headers ${CMAKE_CURRENT_LIST_DIR}/include)
  if(NOT EXISTS ${_reeve_headers})
    get_filename_component(_reeve_headers ${CMAKE_CURRENT_LIST_DIR} REALPATH)
    get_filename_component(_reeve_headers ${_reeve_headers}/../../../include ABSOLUTE)
  endif()
  target_include_directories(reeve::sdk INTERFACE ${_reeve_headers})
  unset(_reeve_headers)
  target_compile_features(reeve::sdk INTERFACE cxx_std_20)
endif()

# The package lies in PREFIX/lib/cmake/reeve, in a build folder too. reeve_DIR is where find_package found it.
get_filename_component(_reeve_program "${reeve_DIR}" REALPATH)
get_filename_component(_reeve_program "${_reeve_program}/../../../bin/reeve" ABSOLUTE)
if(NOT TARGET reeve::server AND EXISTS ${_reeve_program})
  add_executable(reeve::server IMPORTED)
  set_target_properties(reeve::server PROPERTIES IMPORTED_LOCATION ${_reeve_program})
endif()
unset(_reeve_program)

include(${CMAKE_CURRENT_LIST_DIR}/ReeveModule.cmake)
