reeve_library(cluster PUBLIC reeve_messaging PRIVATE Boost::json Boost::url OpenSSL::SSL PkgConfig::libnats)
