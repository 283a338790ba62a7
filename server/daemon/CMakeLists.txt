reeve_library(daemon PUBLIC reeve_admin)
