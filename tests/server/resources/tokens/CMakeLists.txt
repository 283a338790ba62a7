reeve_test(tokens THREADED DEPENDS reeve_tokens Boost::json OpenSSL::Crypto)
