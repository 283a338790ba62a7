#pragma once

#include <string>

#include <boost/json/object.hpp>

namespace reeve::cli {

/// The text for the answer of rehearsal::rehearse().
std::string show_rehearsal(const boost::json::object& answer);

}  // namespace reeve::cli
