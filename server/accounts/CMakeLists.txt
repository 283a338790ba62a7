reeve_library(accounts PUBLIC reeve_support)
