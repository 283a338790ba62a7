reeve_test(io THREADED DEPENDS reeve_io reeve_threads)
