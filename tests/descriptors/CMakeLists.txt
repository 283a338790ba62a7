reeve_test(descriptors DEPENDS reeve_descriptors Boost::json)
