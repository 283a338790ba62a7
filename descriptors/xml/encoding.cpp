#include "descriptors/xml/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <cstdint>

#include <fmt/format.h>
#include <pugixml.hpp>

#include "descriptors/text.hpp"

namespace reeve::descriptors::xml {
namespace {

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

enum class Conversion : std::uint8_t { done, unknown_encoding, stopped };

Conversion convert(const std::string& from, const std::string& to, std::string input, std::string& output) {
  iconv_t converter = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return Conversion::unknown_encoding;
  output.resize(input.size() * 4);  // no character grows more, in either direction
  char* in = input.data();
  char* out = output.data();
  std::size_t in_left = input.size();
  std::size_t out_left = output.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  output.resize(output.size() - out_left);
  output.shrink_to_fit();
  return in_left == 0 ? Conversion::done : Conversion::stopped;
}

// glibc's iconv accepts UTF-8 for code points above U+10FFFF, which is invalid. Cuts the text at the first one, and
// returns whether there was one.
bool cut_at_end_of_unicode(std::string& text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto lead = static_cast<unsigned char>(text[at]);
    if (lead > 0xF4 || (lead == 0xF4 && static_cast<unsigned char>(text[at + 1]) >= 0x90)) {
      text.resize(at);
      return true;
    }
  }
  return false;
}

// Only detects the encoding. pugixml could also convert the text, but it does not give the result out, and line numbers
// are counted in that.
std::string encoding_of(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, 512);
  pugi::xml_document head;
  switch (head.load_buffer(start.data(), start.size(), pugi::parse_declaration).encoding) {
    case pugi::encoding_utf16_le: return "UTF-16LE";
    case pugi::encoding_utf16_be: return "UTF-16BE";
    case pugi::encoding_utf32_le: return "UTF-32LE";
    case pugi::encoding_utf32_be: return "UTF-32BE";
    default: break;
  }
  const pugi::xml_node first = head.first_child();
  std::string declared = first.type() == pugi::node_declaration ? first.attribute("encoding").value() : "";
  // The name may go into a message, and its own encoding is unknown.
  std::ranges::replace_if(declared, [](unsigned char byte) { return byte >= 0x80; }, '?');
  const bool unicode = declared.empty() || lower_case(declared).starts_with("utf") || bytes.starts_with(utf8_mark);
  return unicode ? "UTF-8" : declared;
}

}  // namespace

Decoded decode(std::string_view bytes) {
  Decoded result{.encoding = {encoding_of(bytes)}};
  const Conversion conversion = convert(result.encoding.name, "UTF-8", std::string{bytes}, result.text);
  if (conversion == Conversion::unknown_encoding) {
    result.problem = fmt::format("the declared encoding {} is unknown", quote(result.encoding.name));
  } else if (cut_at_end_of_unicode(result.text) || conversion == Conversion::stopped) {
    result.problem = fmt::format("the bytes here are not valid in the encoding {}", result.encoding.name);
  }
  result.encoding.byte_order_mark = result.text.starts_with(utf8_mark);
  if (result.encoding.byte_order_mark) result.text.erase(0, utf8_mark.size());
  return result;
}

std::optional<std::string> encode(std::string_view text, const Encoding& encoding) {
  std::string marked{encoding.byte_order_mark ? utf8_mark : ""};
  marked += text;
  std::string bytes;
  if (convert("UTF-8", encoding.name, std::move(marked), bytes) != Conversion::done) return std::nullopt;
  return bytes;
}

}  // namespace reeve::descriptors::xml
