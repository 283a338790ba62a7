add_library(reeve_sdk INTERFACE)
add_library(reeve::sdk ALIAS reeve_sdk)
target_include_directories(reeve_sdk INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)
target_compile_features(reeve_sdk INTERFACE cxx_std_20)
