#include "server/containers/web/file_reply.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <ctime>
#include <optional>
#include <stdexcept>

#include <fmt/format.h>
#include <reeve/detail/http_text.hpp>

namespace reeve::containers {
namespace {

bool lists_tag(std::string_view tags, std::string_view wanted, bool weak_counts) {
  while (!tags.empty()) {
    std::string_view tag = http_text::trim(http_text::take_until(tags, ','));
    if (weak_counts && tag.starts_with("W/")) tag.remove_prefix(2);
    if (tag == wanted || tag == "*") return true;
  }
  return false;
}

/// Dates must be equal, not merely in order: after a rollback, the client must fetch a file that is older than its own.
bool client_has(const StaticFile& file, const http::Request& request) {
  if (const auto tags = request.header("If-None-Match")) return lists_tag(*tags, file.entity_tag, true);
  return request.header("If-Modified-Since") == file.last_modified;
}

/// Takes each of the three formats of RFC 9110, section 5.6.7.
std::optional<std::time_t> parse_http_date(const std::string& text) {
  for (const char* format : {"%a, %d %b %Y %H:%M:%S GMT", "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %e %H:%M:%S %Y"}) {
    std::tm fields{};
    if (::strptime(text.c_str(), format, &fields) == text.c_str() + text.size()) return ::timegm(&fields);
  }
  return std::nullopt;
}

/// If-Match takes the place of If-Unmodified-Since, and a date that is not valid is ignored.
bool meets_precondition(const StaticFile& file, const http::Request& request) {
  if (const auto tags = request.header("If-Match")) return lists_tag(*tags, file.entity_tag, false);
  const auto text = request.header("If-Unmodified-Since");
  const auto date = text ? parse_http_date(std::string{*text}) : std::nullopt;
  return !date || file.modified <= *date;
}

std::optional<std::uint64_t> byte_position(std::string_view digits) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return error == std::errc{} && end == digits.data() + digits.size() ? std::optional{number} : std::nullopt;
}

/// Several ranges, or one that is malformed, get the whole file, as RFC 9110 allows.
FileRange choose_range(std::string_view range, std::uint64_t size, Reply& reply) {
  if (http_text::take_until(range, '=') != "bytes" || range.find('-') == std::string_view::npos) return {0, size};
  const std::string_view start = http_text::take_until(range, '-');
  const auto first = byte_position(start);
  const auto last = byte_position(range);
  const bool is_suffix = start.empty() && last;
  if (!is_suffix && !(first && (range.empty() || (last && *last >= *first)))) return {0, size};

  const std::uint64_t offset = is_suffix ? size - std::min(*last, size) : *first;
  if (offset >= size) {
    reply.status = 416;
    reply.headers.push_back({"Content-Range", reply.keep(fmt::format("bytes */{}", size))});
    return {};
  }
  const std::uint64_t end = is_suffix || !last ? size - 1 : std::min(*last, size - 1);
  reply.status = 206;
  reply.headers.push_back({"Content-Range", reply.keep(fmt::format("bytes {}-{}/{}", offset, end, size))});
  return {offset, end - offset + 1};
}

/// Returns none if the reply has no body.
std::optional<FileRange> apply_conditions(const StaticFile& file, const http::Request& request, Reply& reply) {
  const auto range = request.header("Range");
  const std::string_view condition = request.header("If-Range").value_or(file.entity_tag);
  FileRange chosen{0, file.size};
  if (!meets_precondition(file, request)) {
    reply.status = 412;
  } else if (client_has(file, request)) {
    reply.status = 304;
  } else if (range && request.method == "GET" && (condition == file.entity_tag || condition == file.last_modified)) {
    chosen = choose_range(*range, file.size, reply);
  }
  return reply.status < 300 ? std::optional{chosen} : std::nullopt;
}

}  // namespace

FileRange set_file_head(const StaticFile& file, const http::Request& request, Reply& reply) {
  reply.is_file = true;
  std::optional<FileRange> range = FileRange{0, file.size};
  const bool is_conditional = reply.status == 200 && is_read_method(request.method);
  if (is_conditional) {
    reply.add_missing({"ETag", reply.keep(file.entity_tag)});
    reply.add_missing({"Last-Modified", reply.keep(file.last_modified)});
    range = apply_conditions(file, request, reply);
  }
  if (!range) {
    remove_body_headers(reply.headers);
    return {};
  }
  reply.add_missing({"Content-Type", reply.keep(file.type)});
  reply.add_missing({"X-Content-Type-Options", "nosniff"});
  if (is_conditional) reply.add_missing({"Accept-Ranges", "bytes"});
  reply.remove_header("Content-Length");
  reply.headers.push_back({"Content-Length", reply.keep(std::to_string(range->size))});
  return request.method == "HEAD" ? FileRange{} : *range;
}

}  // namespace reeve::containers
