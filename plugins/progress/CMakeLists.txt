reeve_add_module(progress SOURCES progress.cpp APPLICATION ${application} STATIC public)
