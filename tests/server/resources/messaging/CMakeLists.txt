reeve_test(messaging THREADED DEPENDS reeve_messaging)
