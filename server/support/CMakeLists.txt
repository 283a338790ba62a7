reeve_library(support PUBLIC reeve_base fmt::fmt Threads::Threads PRIVATE Boost::headers OpenSSL::Crypto ${CMAKE_DL_LIBS})
