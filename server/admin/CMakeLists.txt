reeve_library(admin PUBLIC reeve_deployment Boost::json)
target_compile_definitions(reeve_admin PUBLIC REEVE_VERSION="${PROJECT_VERSION}")
