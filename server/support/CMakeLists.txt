reeve_library(support PUBLIC fmt::fmt Threads::Threads PRIVATE spdlog::spdlog SQLite::SQLite3 ${CMAKE_DL_LIBS})
