reeve_test(support THREADED DEPENDS reeve_support)
