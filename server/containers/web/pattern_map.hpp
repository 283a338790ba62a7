// The servlet specification's URL patterns. Servlets and security constraints both use it, so they cannot disagree.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace reeve::containers {

template <typename Value>
class PatternMap {
 public:
  struct Match {
    const Value* value = nullptr;
    std::string_view servlet_path;
    std::string_view path_info;
  };

  static bool is_valid(std::string_view pattern) {
    return pattern.empty() || pattern.starts_with('/') || pattern.starts_with("*.");
  }

  Value& operator[](std::string_view pattern) { return values_[std::string{pattern}]; }

  /// `path` is what follows the context root. The first rule that hits wins: exact, longest prefix, extension, default.
  Match match(std::string_view path) const {
    if (path.size() <= 1) {
      if (const Value* root = find("")) return {root, {}, path};
    } else if (const Value* exact = path.ends_with("/*") ? nullptr : find(path)) {
      return {exact, path, {}};
    }
    if (const Match prefix = match_prefix(path); prefix.value != nullptr) return prefix;

    const std::string_view last = path.substr(path.rfind('/') + 1);
    if (const std::size_t dot = last.rfind('.'); dot != std::string_view::npos) {
      if (const Value* extension = find("*" + std::string{last.substr(dot)})) return {extension, path, {}};
    }
    return {find("/"), path, {}};
  }

 private:
  const Value* find(std::string_view pattern) const {
    const auto found = values_.find(pattern);
    return found != values_.end() ? &found->second : nullptr;
  }

  /// Walks the patterns rather than the path, whose length a client chooses.
  Match match_prefix(std::string_view path) const {
    Match longest;
    for (const auto& [pattern, value] : values_) {
      if (!pattern.ends_with("/*")) continue;
      const std::string_view prefix{pattern.data(), pattern.size() - 2};
      const bool hits = path.starts_with(prefix) && (path.size() == prefix.size() || path[prefix.size()] == '/');
      if (hits && prefix.size() >= longest.servlet_path.size()) {
        longest = {&value, path.substr(0, prefix.size()), path.substr(prefix.size())};
      }
    }
    return longest;
  }

  std::map<std::string, Value, std::less<>> values_;
};

}  // namespace reeve::containers
