// Finds the parts of a multipart/form-data body (RFC 7578). It reads the body through a small window, and notes only
// where each part lies, so a form of any size takes little memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <reeve/detail/body.hpp>
#include <reeve/detail/http_text.hpp>
#include <reeve/errors.hpp>

namespace reeve::inline v1::detail::multipart {

inline constexpr std::size_t most_parts = 1000;
inline constexpr std::size_t largest_part_header = 8192;
inline constexpr std::size_t longest_boundary = 200;

struct Entry {
  std::string name;
  std::optional<std::string> filename;  ///< none for a field that is not a file
  std::string content_type;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

[[noreturn]] inline void reject(const std::string& fault) { throw HttpError{400, "the multipart form " + fault}; }

/// Removes a quoted string, whose opening quote has been removed, from the front of `text`. Browsers send a backslash
/// as it is, while older clients write \" for a quote. So a backslash escapes only a quote that cannot be the last.
inline std::string take_quoted(std::string_view& text) {
  std::string value;
  for (; !text.empty() && text.front() != '"'; text.remove_prefix(1)) {
    if (text.starts_with("\\\"") && text.size() > 2 && text[2] != ';') text.remove_prefix(1);
    value += text.front();
  }
  return value;
}

/// A parameter of a header's value, such as `name` in: form-data; name="photo"
inline std::optional<std::string> parameter_of(std::string_view header, std::string_view wanted) {
  http_text::take_until(header, ';');
  while (!header.empty()) {
    const std::string_view name = http_text::trim(http_text::take_until(header, '='));
    header = http_text::trim(header);
    const bool is_quoted = header.starts_with('"');
    if (is_quoted) header.remove_prefix(1);
    std::string value = is_quoted ? take_quoted(header) : "";
    const std::string_view unquoted = http_text::trim(http_text::take_until(header, ';'));
    if (http_text::equal_ignoring_case(name, wanted)) return is_quoted ? std::move(value) : std::string{unquoted};
  }
  return std::nullopt;
}

/// Browsers write a quote in a name as %22. Their %0D and %0A are left as they are, so a name stays on one line.
inline std::string with_quotes(std::string name) {
  for (std::size_t at = name.find("%22"); at != std::string::npos; at = name.find("%22", at)) name.replace(at, 3, "\"");
  return name;
}

inline Entry read_part_header(std::string_view lines) {
  Entry entry;
  std::string_view disposition;
  while (!lines.empty()) {
    std::string_view line = http_text::take_until(lines, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    const std::string_view name = http_text::take_until(line, ':');
    if (http_text::equal_ignoring_case(name, "Content-Disposition")) disposition = line;
    if (http_text::equal_ignoring_case(name, "Content-Type")) entry.content_type = http_text::trim(line);
  }
  const auto name = parameter_of(disposition, "name");
  if (!name) reject("has a part without a name");
  entry.name = with_quotes(*name);
  if (const auto filename = parameter_of(disposition, "filename")) entry.filename = with_quotes(*filename);
  return entry;
}

/// The offset of the next `delimiter` from `offset` on.
inline std::uint64_t find(const Body& body, std::string_view delimiter, std::uint64_t offset) {
  constexpr std::size_t window_size = std::size_t{64} << 10U;
  for (;; offset += window_size - delimiter.size()) {
    const std::string window = body.slice(offset, window_size);
    if (const std::size_t at = window.find(delimiter); at != std::string::npos) return offset + at;
    if (window.size() < window_size) reject("ends before its last boundary");
  }
}

/// Throws an HttpError: 400 if the form is malformed, and 413 if it has too many parts.
inline std::vector<Entry> read_entries(const Body& body, std::string_view content_type) {
  const std::string boundary = parameter_of(content_type, "boundary").value_or("");
  if (boundary.empty() || boundary.size() > longest_boundary) reject("has no boundary, or one that is too long");
  const std::string delimiter = "\r\n--" + boundary;

  // The first delimiter needs no line break before it.
  const bool starts_at_once = body.slice(0, delimiter.size() - 2) == delimiter.substr(2);
  std::uint64_t offset = starts_at_once ? delimiter.size() - 2 : find(body, delimiter, 0) + delimiter.size();
  for (std::vector<Entry> entries;;) {
    const std::string head = body.slice(offset, largest_part_header);
    if (head.starts_with("--")) return entries;
    if (entries.size() == most_parts) throw HttpError{413, "the multipart form has more than 1,000 parts"};
    const std::size_t start = head.find_first_not_of(" \t");
    const std::size_t end = head.find("\r\n\r\n");
    if (end == std::string::npos) reject("has a part whose header is cut short, or longer than 8 KiB");
    if (head.compare(start, 2, "\r\n") != 0) reject("has other text on the line of a boundary");

    Entry& entry = entries.emplace_back(read_part_header(std::string_view{head}.substr(start, end - start)));
    // Some clients let the empty line after the header also be the line break before the next boundary.
    const std::uint64_t next = find(body, delimiter, offset + end + 2);
    entry.offset = std::min(offset + end + 4, next);
    entry.size = next - entry.offset;
    offset = next + delimiter.size();
  }
}

}  // namespace reeve::inline v1::detail::multipart
