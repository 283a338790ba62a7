# As system headers, the frozen ones are spared by clang-tidy and by the warnings of compilers newer than they are.
add_library(frozen MODULE module.cpp)
target_include_directories(frozen SYSTEM PRIVATE sdk-1)
target_compile_options(frozen PRIVATE -O0 $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
set_target_properties(frozen PROPERTIES PREFIX ""
                                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/libraries/frozen/WEB-INF/lib)

# tests/system, which makes that target, comes after this folder.
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR}/tests CALL add_dependencies system_tests frozen)
