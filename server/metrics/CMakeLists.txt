reeve_library(metrics PUBLIC reeve_scheduler)
