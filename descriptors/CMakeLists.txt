reeve_library(descriptors PRIVATE Boost::json fmt::fmt pugixml::pugixml)
