reeve_library(scheduler PUBLIC reeve_accounts)
