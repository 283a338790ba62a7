reeve_test(threads THREADED DEPENDS reeve_threads ${CMAKE_DL_LIBS})

add_library(blocking_module MODULE library/blocking_module.cpp)
add_dependencies(threads_test blocking_module)
target_compile_definitions(threads_test PRIVATE REEVE_BLOCKING_MODULE="$<TARGET_FILE:blocking_module>")
