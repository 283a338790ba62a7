reeve_library(users PUBLIC reeve_threads PRIVATE OpenSSL::Crypto PkgConfig::libxcrypt)
