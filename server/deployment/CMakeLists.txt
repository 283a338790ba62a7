reeve_library(deployment PUBLIC reeve_containers PRIVATE Boost::json)
target_include_directories(reeve_deployment SYSTEM PRIVATE ${LibArchive_INCLUDE_DIRS})  # it is loaded on demand
