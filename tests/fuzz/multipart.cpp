// The input's first line is a Content-Type, and the rest a multipart body.
#include <reeve/detail/multipart.hpp>

#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

using Entries = std::vector<detail::multipart::Entry>;

/// Any bytes must come back whole when they are sent as a file, also where they lie across two of the parser's windows.
void check_round_trip(std::string_view input) {
  const std::string content = std::string(65'000, 'x').append(input);
  if (content.find("\r\n--edge") != std::string::npos) return;
  const std::string body =
      "--edge\r\nContent-Disposition: form-data; name=a; filename=b\r\n\r\n" + content + "\r\n--edge--";
  const Entries entries = detail::multipart::read_entries({0, body, 0}, "multipart/form-data; boundary=edge");
  require(entries.size() == 1 && body.substr(entries[0].offset, entries[0].size) == content, "a file arrives whole");
}

}  // namespace

void check(std::string_view input) {
  check_round_trip(input);
  const std::string_view content_type = http_text::take_until(input, '\n');
  try {
    std::uint64_t end = 0;
    for (const auto& entry : detail::multipart::read_entries({0, input, 0}, content_type)) {
      require(entry.offset >= end && entry.offset + entry.size <= input.size(), "parts lie in the body, in order");
      require(entry.name.find('\n') == std::string::npos, "a name stays on one line");
      end = entry.offset + entry.size;
    }
  } catch (const HttpError& error) {
    require(error.status() == 400 || error.status() == 413, "a bad form is the client's fault");
  }
}

}  // namespace reeve::fuzz
