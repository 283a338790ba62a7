// A list of header fields that owns their text. It keeps its storage, so an ordinary list allocates nothing the second
// time. Not thread-safe.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/http/message.hpp"

namespace reeve::http {

class FieldList {
 public:
  /// Returns the copy of the name, which the caller may change until the next call.
  std::span<char> add(std::string_view name, std::string_view value) {
    const std::size_t start = text_.size();
    text_.append(name).append(value);
    sizes_.emplace_back(name.size(), value.size());
    return std::span{text_}.subspan(start, name.size());
  }

  /// Calls `visit` with each Header, whose text is valid until the list changes.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    std::string_view rest = text_;
    for (const auto& [name_size, value_size] : sizes_) {
      visit(Header{rest.substr(0, name_size), rest.substr(name_size, value_size)});
      rest.remove_prefix(name_size + value_size);
    }
  }

  void clear() {
    text_.clear();
    sizes_.clear();
  }

 private:
  std::string text_;
  std::vector<std::pair<std::size_t, std::size_t>> sizes_;
};

}  // namespace reeve::http
