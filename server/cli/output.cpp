#include "server/cli/output.hpp"

#include <algorithm>

#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include "descriptors/text.hpp"

namespace reeve::cli {
namespace {

/// Counts code points, which is the width on a terminal for most names.
std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; }));
}

}  // namespace

void print(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const unsigned char byte : text) {
    shown += byte < ' ' || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, static_cast<char>(byte));
  }
  return shown;
}

std::string text_at(const boost::json::object& object, std::string_view key) {
  const boost::json::value* value = object.if_contains(key);
  return value != nullptr ? std::string{value->as_string()} : "";
}

std::string cell(const boost::json::value& value) {
  if (value.is_null() || value == "") return "-";
  if (value.is_string()) return printable(value.get_string());
  if (value.is_bool()) return value.get_bool() ? "yes" : "no";
  if (value.is_double()) return fmt::format("{:.3g}", value.get_double());
  if (!value.is_array()) return boost::json::serialize(value);
  std::vector<std::string> items;
  for (const boost::json::value& item : value.get_array()) items.push_back(cell(item));
  return items.empty() ? "-" : descriptors::join(items);
}

std::string span_text(double milliseconds) {
  if (milliseconds < 1000)
    return fmt::format("{:.{}f} ms", milliseconds, milliseconds > 0 && milliseconds < 10 ? 2 : 0);
  if (milliseconds < 600'000) return fmt::format("{:.1f} s", milliseconds / 1000);
  const auto minutes = static_cast<long long>(milliseconds / 60'000);
  return minutes < 60 ? fmt::format("{} min", minutes) : fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

std::string Table::text() const {
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], width_of(row[column]));
  }
  std::string text;
  for (const auto& row : rows_) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += row[column];
      if (column + 1 < row.size()) text.append(widths[column] - width_of(row[column]) + 2, ' ');
    }
    text += '\n';
  }
  return text;
}

std::string table_of(const boost::json::array& objects, const std::vector<Column>& columns) {
  if (objects.empty()) return {};
  Table table;
  std::vector<std::string> row(columns.size());
  std::ranges::transform(columns, row.begin(), [](const Column& column) { return std::string{column.heading}; });
  table.add(row);
  for (const boost::json::value& object : objects) {
    std::ranges::transform(columns, row.begin(), [&](const Column& column) {
      const boost::json::value* value = object.as_object().if_contains(column.key);
      if (value == nullptr) return cell(nullptr);
      return column.key.ends_with("_ms") && value->is_number() ? span_text(value->to_number<double>()) : cell(*value);
    });
    table.add(row);
  }
  return table.text();
}

}  // namespace reeve::cli
