reeve_test(logging THREADED DEPENDS reeve_logging)
