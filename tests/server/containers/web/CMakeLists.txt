reeve_test(web THREADED DEPENDS reeve_in_process_server)
