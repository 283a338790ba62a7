reeve_test(http THREADED DEPENDS reeve_http reeve_io PkgConfig::libnghttp2)
