reeve_library(threads PUBLIC reeve_scheduler reeve_support Boost::headers PRIVATE PkgConfig::libelf ${CMAKE_DL_LIBS})
