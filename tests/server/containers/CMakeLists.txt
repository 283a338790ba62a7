reeve_test(containers THREADED DEPENDS reeve_containers)
