reeve_library(io PUBLIC reeve_support)
