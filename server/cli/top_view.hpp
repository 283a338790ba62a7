// What `reeve top` shows: the difference between two status reports. Pure functions.
#pragma once

#include <string>

#include <boost/json/object.hpp>

namespace reeve::cli {

/// `server`, `pool`, `constraints` and `work_managers`, the last with rates and the busiest first.
boost::json::object top_frame(const boost::json::object& earlier, const boost::json::object& status);

std::string top_text(const boost::json::object& frame);

}  // namespace reeve::cli
