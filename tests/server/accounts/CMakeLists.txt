reeve_test(accounts DEPENDS reeve_accounts)
