reeve_library(base PUBLIC Threads::Threads)
