// Turns a descriptor's bytes into UTF-8, and back. Pure functions.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reeve::descriptors::xml {

struct Encoding {
  std::string name;  // as iconv knows it
  bool byte_order_mark = false;
};

struct Decoded {
  Encoding encoding;
  std::string text;     // without the byte order mark; after a problem, the text that came before it
  std::string problem;  // empty when all went well
};

Decoded decode(std::string_view bytes);

// None when the encoding lacks one of the characters.
std::optional<std::string> encode(std::string_view text, const Encoding& encoding);

}  // namespace reeve::descriptors::xml
