reeve_test(self_tuning THREADED DEPENDS reeve_threads)
