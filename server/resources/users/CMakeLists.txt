reeve_library(users PUBLIC reeve_accounts reeve_threads PRIVATE OpenSSL::Crypto PkgConfig::libxcrypt)
