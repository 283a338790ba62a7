reeve_library(support PUBLIC fmt::fmt Threads::Threads PRIVATE Boost::headers OpenSSL::Crypto ${CMAKE_DL_LIBS})
