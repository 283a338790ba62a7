reeve_test(descriptors DEPENDS reeve_descriptors Boost::json)
target_compile_definitions(descriptors_test
                           PRIVATE REEVE_REAL_DESCRIPTORS="${PROJECT_SOURCE_DIR}/../shared/descriptors")
