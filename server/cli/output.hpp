// Text for a terminal. Control characters in a reply are escaped, so a client or an application cannot send
// commands to the operator's terminal.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/object.hpp>

namespace reeve::cli {

/// Writes and flushes.
void print(std::FILE* stream, std::string_view text);

/// Returns `text` with its control characters escaped.
std::string printable(std::string_view text);

/// The string under `key`, not escaped. Empty if the key is missing.
std::string text_at(const boost::json::object& object, std::string_view key);

/// Any value as one escaped line. Null and the empty string are a dash.
std::string cell(const boost::json::value& value);

/// Such as "850 ms", "12.4 s" or "3 h 5 min".
std::string span_text(double milliseconds);

/// Rows of text in aligned columns.
class Table {
 public:
  void add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }
  std::string text() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

struct Column {
  std::string_view heading;
  std::string_view key;  ///< one that ends in "_ms" is shown as a time
};

/// A row for each object; nothing at all if there are none.
std::string table_of(const boost::json::array& objects, const std::vector<Column>& columns);

}  // namespace reeve::cli
