// Makes any bytes fit for a format that allows only UTF-8. A byte that is no part of a character becomes U+FFFD.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace reeve {

/// Leaves out the characters that do not fit in `most_bytes`.
std::string to_valid_utf8(std::string_view bytes, std::size_t most_bytes = std::string::npos);

/// With its quotes. It also escapes the characters that JSON allows but that could end a line or steer a terminal.
std::string to_json_string(std::string_view bytes);

}  // namespace reeve
