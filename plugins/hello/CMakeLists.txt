reeve_add_module(hello SOURCES hello.cpp APPLICATION ${application})
