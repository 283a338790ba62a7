# Compiler settings for everything in this tree.

set(REEVE_SANITIZE "" CACHE STRING "Sanitizers to build with: thread, or address,undefined")
option(REEVE_WERROR "Treat compiler warnings as errors" OFF)
# The default comes from the environment, where .ci/run and the scripts that build from cold set it.
option(REEVE_UNITY "Compile each folder's files in batches: quicker from cold, slower after a small edit" $ENV{REEVE_UNITY})

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
# Line tables are enough for stacks, and full debug information doubles the build time.
set(CMAKE_CXX_FLAGS_RELWITHDEBINFO "-O2 -g1 -DNDEBUG")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(REEVE_CCACHE ccache)
if(REEVE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # With the checkout's path kept out of the hash and out of __FILE__, a clone elsewhere reuses these objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
                                  CCACHE_SLOPPINESS=pch_defines,time_macros ${REEVE_CCACHE})
  add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
                    $<$<COMPILE_LANGUAGE:CXX>:-Wnon-virtual-dtor> $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # g++ 12 reports it wrongly for "text" + std::string (GCC bug 105329)
endif()
if(REEVE_WERROR)
  add_compile_options(-Werror)
endif()
if(REEVE_SANITIZE)
  add_compile_options(-fsanitize=${REEVE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_compile_options(-Wno-deprecated-declarations)  # Clang reports libstdc++ 12's own std::stable_sort
  add_link_options(-fsanitize=${REEVE_SANITIZE})
endif()
if(REEVE_SANITIZE MATCHES "thread")
  add_compile_definitions(REEVE_CHECKS_LOCK_ORDER)
endif()
if(REEVE_SANITIZE MATCHES "undefined")
  # This check opens a pipe to probe memory, so it reports sound calls in the tests that use up all descriptors.
  add_compile_options(-fno-sanitize=vptr)
endif()
