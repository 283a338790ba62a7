reeve_library(deployment PUBLIC reeve_containers PRIVATE Boost::json LibArchive::LibArchive)
