reeve_test(rehearsal DEPENDS reeve_rehearsal)
