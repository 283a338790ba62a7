// A file of `key:value` lines, as both htpasswd and group files are. Lines that are not edited are written back as
// they were read, with their comments, line ends and byte order mark.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace reeve::resources {

class ColonFile {
 public:
  struct Record {
    std::size_t line;  ///< from 1
    std::string key;
    std::string value;
  };

  /// A missing file is an empty one. `form` reads like "user:hash", for the error about a line that has no colon.
  ColonFile(std::filesystem::path path, std::string_view form);

  /// As they were read, without the space around keys and values.
  const std::vector<Record>& records() const { return records_; }

  [[noreturn]] void fail(std::size_t line, std::string_view problem) const;

  void replace(const Record& record, std::string_view text);
  void erase(const Record& record);
  void append(std::string_view text);

  /// Writes the file atomically, for its owner alone, if it was edited.
  void save() const;

 private:
  std::filesystem::path path_;
  std::string byte_order_mark_;
  std::string line_end_ = "\n";
  std::vector<std::string> lines_;  ///< each with its end
  std::vector<Record> records_;
  bool edited_ = false;
};

}  // namespace reeve::resources
