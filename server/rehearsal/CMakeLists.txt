reeve_library(rehearsal PUBLIC reeve_deployment Boost::json PRIVATE Boost::program_options)
