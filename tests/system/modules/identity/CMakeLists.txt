reeve_add_module(identity SOURCES identity.cpp APPLICATION ${PROJECT_BINARY_DIR}/tests/libraries/identity)
target_compile_options(identity PRIVATE -O0)
add_dependencies(system_tests identity)
