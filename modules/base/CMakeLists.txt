reeve_library(base PUBLIC Threads::Threads PRIVATE Boost::headers)
