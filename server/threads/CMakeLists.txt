reeve_library(threads PUBLIC reeve_io reeve_scheduler reeve_support reeve_tracing PRIVATE Boost::headers PkgConfig::libelf ${CMAKE_DL_LIBS})
