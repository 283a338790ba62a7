add_executable(queue_bench queue_bench.cpp)
target_link_libraries(queue_bench PRIVATE reeve_messaging)
add_executable(executor_bench executor_bench.cpp)
target_link_libraries(executor_bench PRIVATE reeve_threads)
add_executable(dispatch_bench dispatch_bench.cpp)
target_link_libraries(dispatch_bench PRIVATE reeve_scheduler)
add_executable(telemetry_bench telemetry_bench.cpp)
target_link_libraries(telemetry_bench PRIVATE reeve_containers)
set_target_properties(queue_bench executor_bench dispatch_bench telemetry_bench
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

reeve_add_module(sleeper SOURCES sleeper.cpp APPLICATION ${PROJECT_BINARY_DIR}/tests/libraries/sleeper)
reeve_add_module(bench_service SOURCES service.cpp APPLICATION ${PROJECT_BINARY_DIR}/tests/libraries/bench_service)
reeve_add_module(bench_queries SOURCES queries.cpp APPLICATION ${PROJECT_BINARY_DIR}/tests/libraries/bench_queries)

add_executable(bare_server launchers/bare_server.c)
add_library(lock_meter MODULE lock_meter.cpp)
set_target_properties(bare_server lock_meter PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET default
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
