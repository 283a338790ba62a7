#include "server/resources/users/colon_file.hpp"

#include <sstream>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "server/support/files.hpp"

namespace reeve::resources {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::string_view without_blanks(std::string_view text) {
  const auto first = text.find_first_not_of(" \t\r");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r") - first + 1);
}

}  // namespace

ColonFile::ColonFile(std::filesystem::path path, std::string_view form) : path_(std::move(path)) {
  const std::string content = read_file_if_present(path_).value_or("");
  if (content.starts_with(byte_order_mark)) byte_order_mark_ = byte_order_mark;
  if (content.find("\r\n") != std::string::npos) line_end_ = "\r\n";

  std::istringstream stream{content.substr(byte_order_mark_.size())};
  for (std::string line; std::getline(stream, line);) {
    lines_.push_back(line + (stream.eof() ? line_end_ : "\n"));
    const std::string_view text = without_blanks(line);
    if (text.empty() || text.starts_with('#')) continue;
    const auto colon = text.find(':');
    if (colon == std::string_view::npos) fail(lines_.size(), fmt::format("expected {}", form));
    records_.push_back({lines_.size(), std::string{without_blanks(text.substr(0, colon))},
                        std::string{without_blanks(text.substr(colon + 1))}});
  }
}

void ColonFile::fail(std::size_t line, std::string_view problem) const {
  throw std::runtime_error{fmt::format("{}:{}: {}", path_.string(), line, problem)};
}

void ColonFile::replace(const Record& record, std::string_view text) {
  lines_.at(record.line - 1) = std::string{text} + line_end_;
  edited_ = true;
}

void ColonFile::erase(const Record& record) {
  lines_.at(record.line - 1).clear();
  edited_ = true;
}

void ColonFile::append(std::string_view text) {
  lines_.push_back(std::string{text} + line_end_);
  edited_ = true;
}

void ColonFile::save() const {
  if (!edited_) return;
  std::string content = byte_order_mark_;
  for (const auto& line : lines_) content += line;
  write_file_atomically(path_, content, 0600);
}

}  // namespace reeve::resources
