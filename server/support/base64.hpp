#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reeve {

/// Empty unless `text` is padded base64, apart from white space at either end.
std::optional<std::string> decode_base64(std::string_view text);

/// With padding.
std::string encode_base64(std::string_view bytes);

}  // namespace reeve
