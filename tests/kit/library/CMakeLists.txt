# The application that the kit's tests run.
reeve_add_module(library SOURCES library.cpp STATIC static)
target_compile_options(library PRIVATE -O0)
