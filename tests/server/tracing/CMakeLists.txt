reeve_test(tracing THREADED DEPENDS reeve_tracing)
