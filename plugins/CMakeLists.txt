reeve_add_subdirectories()
