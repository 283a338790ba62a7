reeve_test(timers DEPENDS reeve_timers ${CCTZ_LIBRARY})
