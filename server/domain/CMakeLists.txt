reeve_library(domain PUBLIC reeve_deployment)
