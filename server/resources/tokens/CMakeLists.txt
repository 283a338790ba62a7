reeve_library(tokens PUBLIC reeve_descriptors reeve_threads PRIVATE Boost::json cpp-jwt::cpp-jwt OpenSSL::Crypto)
