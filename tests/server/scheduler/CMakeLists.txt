reeve_test(scheduler DEPENDS reeve_scheduler rapidcheck)
