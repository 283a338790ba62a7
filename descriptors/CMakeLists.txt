reeve_library(descriptors PRIVATE Boost::headers Boost::json fmt::fmt pugixml::pugixml)
