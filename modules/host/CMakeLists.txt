reeve_library(host PUBLIC reeve_loader Threads::Threads)
