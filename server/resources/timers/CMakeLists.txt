reeve_library(timers PUBLIC reeve_support PRIVATE reeve_descriptors Boost::json ${CCTZ_LIBRARY})
