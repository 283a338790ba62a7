reeve_library(deployment PUBLIC reeve_containers PRIVATE Boost::json)
# These are loaded on demand, so only their headers are needed.
target_include_directories(reeve_deployment SYSTEM PRIVATE ${LibArchive_INCLUDE_DIRS} ${ZLIB_INCLUDE_DIRS})
