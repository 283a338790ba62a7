reeve_test(support DEPENDS reeve_support)
