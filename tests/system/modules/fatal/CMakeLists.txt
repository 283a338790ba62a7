reeve_add_module(fatal SOURCES fatal.cpp APPLICATION ${PROJECT_BINARY_DIR}/tests/libraries/fatal)
target_include_directories(fatal PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(fatal PRIVATE -O0)
add_dependencies(system_tests fatal)
