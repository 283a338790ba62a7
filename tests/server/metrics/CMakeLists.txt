reeve_test(metrics THREADED DEPENDS reeve_metrics)
