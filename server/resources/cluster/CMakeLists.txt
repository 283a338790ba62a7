reeve_library(cluster PUBLIC reeve_messaging PRIVATE reeve_descriptors Boost::json Boost::url OpenSSL::SSL PkgConfig::libnats)
