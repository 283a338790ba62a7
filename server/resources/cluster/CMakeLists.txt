reeve_library(cluster PUBLIC reeve_messaging PRIVATE reeve_sdk Boost::json Boost::url PkgConfig::libnats)
