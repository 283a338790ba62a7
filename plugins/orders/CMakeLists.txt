reeve_add_module(orders SOURCES orders.cpp APPLICATION ${application})
