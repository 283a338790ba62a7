find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

reeve_precompile(test_headers <gmock/gmock.h>)
target_link_libraries(test_headers PRIVATE GTest::gmock)
target_compile_options(test_headers PRIVATE -O0)

add_custom_target(threaded_tests)
reeve_add_subdirectories()
