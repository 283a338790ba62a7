reeve_test(host THREADED DEPENDS reeve_host)
