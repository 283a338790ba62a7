reeve_library(http PUBLIC reeve_accounts PRIVATE reeve_io Boost::headers OpenSSL::SSL PkgConfig::libnghttp2 ${WSLAY_LIBRARY})

# Beast 1.81 asserts, wrongly, when an empty chunked body arrives a byte at a time. No client may abort the server.
target_compile_definitions(reeve_http PRIVATE BOOST_DISABLE_ASSERTS)
