// Reads the form that all JDBC URLs share: jdbc:DRIVER:LOCATION?NAME=VALUE&... In a mistyped URL a password can end up
// almost anywhere, so an error quotes only those parts that cannot be a password.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/resources/data/settings.hpp"

namespace reeve::resources {

struct JdbcParameter {
  std::string name;
  std::string value;
  std::string description;  ///< how an error refers to it, such as "the parameter 'ssl'"
};

struct JdbcUrl {
  std::string location;                   ///< still percent-encoded
  std::vector<JdbcParameter> parameters;  ///< the descriptor's properties, then the URL's; a later one wins
};

/// Empty if `url` is not a JDBC URL.
std::string_view driver_name_of(std::string_view url);

/// These throw DataError.
JdbcUrl parse_jdbc_url(const ConnectionSettings& settings);
std::string url_decoded(std::string_view text);

/// Empty pieces are left out.
std::vector<std::string> split_at(std::string_view text, char separator);

}  // namespace reeve::resources
