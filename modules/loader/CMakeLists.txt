reeve_library(loader PUBLIC reeve_base reeve_sdk PRIVATE PkgConfig::libelf ${CMAKE_DL_LIBS})
