reeve_add_module(soak SOURCES soak.cpp APPLICATION ${PROJECT_BINARY_DIR}/tests/libraries/soak)
target_compile_options(soak PRIVATE -O0)
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL add_dependencies system_tests soak)
