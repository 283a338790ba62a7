reeve_library(sqlite PUBLIC reeve_support PRIVATE SQLite::SQLite3)
