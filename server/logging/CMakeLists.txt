reeve_library(logging PUBLIC reeve_accounts PRIVATE spdlog::spdlog)
