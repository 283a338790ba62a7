# For find_package(reeve): the header-only target reeve::sdk, and reeve_add_module.

if(NOT TARGET reeve::sdk)
  add_library(reeve::sdk INTERFACE IMPORTED)
  target_include_directories(reeve::sdk INTERFACE ${CMAKE_CURRENT_LIST_DIR}/include)
  target_compile_features(reeve::sdk INTERFACE cxx_std_20)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/ReeveModule.cmake)
