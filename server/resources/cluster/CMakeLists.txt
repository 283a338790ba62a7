reeve_library(cluster PUBLIC reeve_messaging reeve_timers PRIVATE reeve_descriptors Boost::json Boost::url OpenSSL::SSL PkgConfig::libnats
  ${CCTZ_LIBRARY})
