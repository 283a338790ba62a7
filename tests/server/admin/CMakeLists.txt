reeve_test(admin DEPENDS reeve_admin)
