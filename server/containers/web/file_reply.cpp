#include "server/containers/web/file_reply.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <ctime>
#include <optional>
#include <stdexcept>

#include <fmt/format.h>
#include <reeve/detail/http_text.hpp>

#include "server/support/errors.hpp"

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

}  // namespace

FileReply::FileReply(const StaticFile& file, const http::Request& request) : file_(file), remaining_(file.size) {
  const auto range = request.header("Range");
  const std::string_view condition = request.header("If-Range").value_or(file.entity_tag);
  if (!meets_precondition(file, request)) {
    status_ = 412;
  } else if (client_has(file, request)) {
    status_ = 304;
  } else if (range && request.method == "GET" && (condition == file.entity_tag || condition == file.last_modified)) {
    choose_range(*range);
  }
  if (status_ >= 300) remaining_ = 0;
  length_ = std::to_string(remaining_);
  if (request.method == "HEAD") remaining_ = 0;
}

/// Several ranges, or one that is malformed, get the whole file, as RFC 9110 allows.
void FileReply::choose_range(std::string_view range) {
  if (http_text::take_until(range, '=') != "bytes" || range.find('-') == std::string_view::npos) return;
  const std::string_view start = http_text::take_until(range, '-');
  const auto first = byte_position(start);
  const auto last = byte_position(range);
  const bool is_suffix = start.empty() && last;
  if (!is_suffix && !(first && (range.empty() || (last && *last >= *first)))) return;

  offset_ = is_suffix ? file_.size - std::min(*last, file_.size) : *first;
  if (offset_ >= file_.size) {
    status_ = 416;
    content_range_ = fmt::format("bytes */{}", file_.size);
    return;
  }
  const std::uint64_t end = is_suffix || !last ? file_.size - 1 : std::min(*last, file_.size - 1);
  status_ = 206;
  remaining_ = end - offset_ + 1;
  content_range_ = fmt::format("bytes {}-{}/{}", offset_, end, file_.size);
}

std::vector<http::Header> FileReply::headers() const {
  std::vector<http::Header> all{
      {"ETag", file_.entity_tag}, {"Last-Modified", file_.last_modified}, {"Cache-Control", "no-cache"}};
  if (!content_range_.empty()) all.push_back({"Content-Range", content_range_});
  if (status_ >= 300) return all;
  all.push_back({"Content-Type", file_.type});
  all.push_back({"Content-Length", length_});
  all.push_back({"Accept-Ranges", "bytes"});
  all.push_back({"X-Content-Type-Options", "nosniff"});
  return all;
}

bool FileReply::open() {
  if (remaining_ == 0) return true;
  const int fd = ::open(file_.disk_path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
  if (fd < 0 && errno != ENOENT) throw_errno("cannot open " + file_.disk_path);
  fd_ = UniqueFd{fd};
  return fd >= 0;
}

void FileReply::read(std::string& piece, std::size_t most) {
  piece.resize(std::min<std::uint64_t>(remaining_, most));
  if (piece.empty()) return;
  const ssize_t size = ::pread(fd_.get(), piece.data(), piece.size(), static_cast<off_t>(offset_));
  if (size < 0) throw_errno("cannot read " + file_.disk_path);
  if (size < std::ssize(piece)) throw std::runtime_error{file_.disk_path + " is shorter than when it was deployed"};
  offset_ += piece.size();
  remaining_ -= piece.size();
}

}  // namespace reeve::containers
