add_library(reeve_sdk INTERFACE)
add_library(reeve::sdk ALIAS reeve_sdk)
target_include_directories(reeve_sdk INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)
target_compile_features(reeve_sdk INTERFACE cxx_std_20)
include(ReeveModule.cmake)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# find_package(reeve) also works on the build folder, where the package lies as it would under an install prefix.
set(package lib/cmake/reeve)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${package}/reeve-config.cmake
     CONTENT "include(\"${CMAKE_CURRENT_SOURCE_DIR}/reeve-config.cmake\")\n")
include(CMakePackageConfigHelpers)
set(version_file ${PROJECT_BINARY_DIR}/${package}/reeve-config-version.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
configure_file(reeve.pc.in reeve.pc @ONLY)

install(DIRECTORY include/reeve DESTINATION include)
install(FILES reeve-config.cmake ReeveModule.cmake ${version_file} DESTINATION ${package})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/reeve.pc DESTINATION share/pkgconfig)
