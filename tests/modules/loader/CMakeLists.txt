add_executable(loader_trial trial/main.cpp)
target_link_libraries(loader_trial PRIVATE reeve_loader)
set_target_properties(loader_trial PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

reeve_test(loader THREADED DEPENDS reeve_loader)
add_dependencies(loader_test loader_trial)
target_compile_definitions(loader_test PRIVATE REEVE_TRIAL_PROGRAM="$<TARGET_FILE:loader_trial>"
                                               REEVE_SDK_INCLUDE="${PROJECT_SOURCE_DIR}/modules/sdk/include")
