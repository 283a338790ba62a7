reeve_library(scheduler PUBLIC reeve_support)
