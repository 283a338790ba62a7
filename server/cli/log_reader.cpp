#include "server/cli/log_reader.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <utility>

#include <boost/json/parse.hpp>
#include <fmt/format.h>

#include "server/support/errors.hpp"

namespace reeve::cli {
namespace {

constexpr std::size_t log_block_size = std::size_t{64} << 10U;
/// The server cuts a message at 1 MiB, which escapes can make six times as long. Anything longer is handed over in
/// parts.
constexpr std::size_t longest_log_entry = std::size_t{8} << 20U;

bool is_json_entry_of(std::string_view entry, std::string_view application) {
  boost::system::error_code error;
  const boost::json::value line = boost::json::parse(entry, error);
  const boost::json::value* named = line.is_object() ? line.get_object().if_contains("application") : nullptr;
  return named != nullptr && named->is_string() && std::string_view{named->get_string()} == application;
}

}  // namespace

bool is_entry_of(std::string_view entry, std::string_view application) {
  if (entry.starts_with('{')) return is_json_entry_of(entry, application);
  // The category is in the first brackets, before any text that a client could have chosen.
  std::string_view category = entry.substr(std::min(entry.find('['), entry.size()));
  if (const std::string own = fmt::format("[app.{}", application); category.starts_with(own)) {
    category.remove_prefix(own.size());
    return category.starts_with(']') || category.starts_with('.');
  }
  if (category.starts_with("[app.") || !entry.ends_with('}')) return false;
  const std::string_view fields = entry.substr(std::min(entry.rfind(" {application="), entry.size()));
  return fields == fmt::format(" {{application={}}}", application) ||
         fields.starts_with(fmt::format(" {{application={},", application));
}

void LogReader::read(const EntryHandler& on_entry) {
  // The name is looked up first. If it leads to a new file, the server has finished with the old one by then.
  struct stat named{};
  struct stat open{};
  const bool exists = ::stat(path_.c_str(), &named) == 0;
  if (!exists && errno != ENOENT) throw_errno("cannot read " + path_.string());
  if (exists && !S_ISREG(named.st_mode)) throw std::runtime_error{path_.string() + " is not a regular file"};
  if (file_) {
    read_open_file(on_entry);
    ::fstat(file_.get(), &open);
  }
  if (!exists || (file_ && open.st_ino == named.st_ino && open.st_size >= position_)) return;

  file_ = UniqueFd{::open(path_.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file_ && errno != ENOENT) throw_errno("cannot read " + path_.string());
  position_ = 0;
  unread_.clear();
  if (file_) read_open_file(on_entry);
}

void LogReader::read_open_file(const EntryHandler& on_entry) {
  for (std::string block(log_block_size, '\0');;) {
    const ssize_t size = ::pread(file_.get(), block.data(), block.size(), position_);
    if (size < 0) throw_errno("cannot read " + path_.string());
    position_ += size;
    unread_.append(block, 0, static_cast<std::size_t>(size));
    take_entries(on_entry, size == 0);
    if (size == 0) return;
  }
}

void LogReader::take_entries(const EntryHandler& on_entry, bool is_at_end) {
  std::size_t begin = 0;
  for (std::size_t end = unread_.find('\n'); end != std::string::npos; end = unread_.find('\n', end + 1)) {
    const bool is_last_byte = end + 1 == unread_.size();
    if (is_last_byte ? !is_at_end : unread_[end + 1] == '\t') continue;
    on_entry(std::string_view{unread_}.substr(begin, end - begin));
    begin = end + 1;
  }
  unread_.erase(0, begin);
  if (unread_.size() > longest_log_entry) on_entry(std::exchange(unread_, {}));
}

}  // namespace reeve::cli
