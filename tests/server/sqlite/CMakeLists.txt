reeve_test(sqlite DEPENDS reeve_sqlite)
