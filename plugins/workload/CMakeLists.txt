reeve_add_module(workload SOURCES workload.cpp APPLICATION ${application})
