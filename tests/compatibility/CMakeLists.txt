# frozen_module(NAME SDK SOURCE)
# As system headers, the frozen ones are spared by clang-tidy and by the warnings of compilers newer than they are.
function(frozen_module name sdk source)
  add_library(${name} MODULE ${source})
  target_include_directories(${name} SYSTEM PRIVATE ${sdk})
  target_compile_options(${name} PRIVATE -O0 $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  set_target_properties(${name} PROPERTIES PREFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/libraries/${name}/WEB-INF/lib)
  add_dependencies(frozen_modules ${name})
endfunction()

add_custom_target(frozen_modules)
frozen_module(frozen sdk-1 module.cpp)
frozen_module(frozen_2 sdk-0.2.0 module.cpp)
frozen_module(additions_2 sdk-0.2.0 additions-0.2.0.cpp)

# tests/system, which makes that target, comes after this folder.
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR}/tests CALL add_dependencies system_tests frozen_modules)
