reeve_test(users THREADED DEPENDS reeve_users PkgConfig::libxcrypt)
