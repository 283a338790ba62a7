# libFuzzer comes with Clang. Any Clang build knows the targets, so that scripts/lint checks them.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()

add_custom_target(fuzzers)

# reeve_fuzzer(NAME RUNS count [SOURCES file...] [DEPENDS dependency...])
# Builds NAME.cpp as the program NAME_fuzz. Under AddressSanitizer a seeded run of that many inputs is a test.
function(reeve_fuzzer name)
  cmake_parse_arguments(ARG "" "RUNS" "SOURCES;DEPENDS" ${ARGN})
  add_executable(${name}_fuzz EXCLUDE_FROM_ALL ${name}.cpp ${ARG_SOURCES})
  target_include_directories(${name}_fuzz PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_fuzz PRIVATE ${ARG_DEPENDS})
  target_compile_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name}_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(fuzzers ${name}_fuzz)
  if(REEVE_SANITIZE MATCHES "address")
    add_test(NAME fuzz.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR} ${name} -seed=1 -runs=${ARG_RUNS})
    set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 120)
  endif()
endfunction()

# SOURCES are files that stand alone, where their library would bring half of the server into build/fuzz.
reeve_fuzzer(archive RUNS 2000 DEPENDS reeve_support Boost::headers
             SOURCES ${PROJECT_SOURCE_DIR}/server/deployment/store/archive_damage.cpp)
reeve_fuzzer(channel RUNS 5000 DEPENDS reeve_host)
set(cluster ${PROJECT_SOURCE_DIR}/server/resources/cluster)
reeve_fuzzer(cluster RUNS 5000 DEPENDS reeve_descriptors reeve_support reeve_tracing Boost::url
             SOURCES ${cluster}/message_headers.cpp ${cluster}/nats_message.cpp ${cluster}/protocol.cpp)
reeve_fuzzer(descriptors RUNS 1000 DEPENDS reeve_descriptors Boost::json
             SOURCES ${PROJECT_SOURCE_DIR}/server/support/errors.cpp)
reeve_fuzzer(elf RUNS 5000 DEPENDS reeve_loader)
reeve_fuzzer(expression RUNS 10000 DEPENDS reeve_descriptors)
reeve_fuzzer(http RUNS 2000 DEPENDS reeve_http reeve_io OpenSSL::Crypto)
set(data ${PROJECT_SOURCE_DIR}/server/resources/data)
reeve_fuzzer(jdbc RUNS 5000 DEPENDS reeve_support Boost::url
             SOURCES ${data}/jdbc_url.cpp ${data}/placeholders.cpp ${data}/postgresql_url.cpp ${data}/sqlite_pragmas.cpp
                     ${data}/sql_tokens.cpp ${data}/statement_kind.cpp)
target_include_directories(jdbc_fuzz SYSTEM PRIVATE ${PostgreSQL_INCLUDE_DIRS})
reeve_fuzzer(multipart RUNS 3000 DEPENDS reeve_sdk)
reeve_fuzzer(log_entry RUNS 5000 DEPENDS reeve_support Boost::json SOURCES ${PROJECT_SOURCE_DIR}/server/cli/log_reader.cpp)
reeve_fuzzer(plan_path RUNS 10000 DEPENDS reeve_descriptors)
reeve_fuzzer(recording RUNS 1000 DEPENDS reeve_rehearsal)
reeve_fuzzer(route RUNS 10000 DEPENDS reeve_sdk fmt::fmt SOURCES ${PROJECT_SOURCE_DIR}/server/containers/web/route_table.cpp)
reeve_fuzzer(test_kit RUNS 5000 DEPENDS reeve::sdk)
reeve_fuzzer(telemetry RUNS 3000 DEPENDS reeve_descriptors reeve_logging reeve_tracing Boost::json Boost::url
             SOURCES ${data}/placeholders.cpp ${data}/sql_tokens.cpp
                     ${PROJECT_SOURCE_DIR}/server/deployment/configuration/otel_variables.cpp)
reeve_fuzzer(timer RUNS 5000 DEPENDS reeve_timers)
set(tokens ${PROJECT_SOURCE_DIR}/server/resources/tokens)
reeve_fuzzer(token RUNS 3000 DEPENDS reeve_descriptors reeve_support Boost::json OpenSSL::Crypto
             SOURCES ${tokens}/jwk.cpp ${tokens}/key_set.cpp ${tokens}/openssl_key.cpp ${tokens}/signature.cpp
                     ${tokens}/token.cpp)
reeve_fuzzer(url RUNS 5000 DEPENDS reeve_descriptors Boost::headers
             SOURCES ${PROJECT_SOURCE_DIR}/server/http/internal/target.cpp ${PROJECT_SOURCE_DIR}/server/http/message.cpp)
