reeve_library(logging PUBLIC reeve_support PRIVATE spdlog::spdlog)
