add_library(reeve_sdk INTERFACE)
add_library(reeve::sdk ALIAS reeve_sdk)
target_include_directories(reeve_sdk INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)
target_compile_features(reeve_sdk INTERFACE cxx_std_20)
include(ReeveModule.cmake)

# find_package(reeve) also works on the build folder, where the package lies as it would under an install prefix.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/lib/cmake/reeve/reeve-config.cmake
     CONTENT "include(\"${CMAKE_CURRENT_SOURCE_DIR}/reeve-config.cmake\")\n")
