reeve_library(containers PUBLIC reeve_cluster reeve_data reeve_descriptors reeve_host reeve_http reeve_loader
                                reeve_logging reeve_messaging reeve_passivation reeve_sdk reeve_threads reeve_tokens
                                reeve_users
              PRIVATE Boost::url ZLIB::ZLIB)
