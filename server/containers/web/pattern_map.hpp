// The servlet specification's URL patterns. Servlets and security constraints both use it, so they cannot disagree.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace reeve::containers {

/// Whether one of the patterns matches `path`, which is what follows the context root. Here "/" is no default: it
/// matches only the context root.
inline bool matches_any_pattern(const std::vector<std::string>& patterns, std::string_view path) {
  return std::ranges::any_of(patterns, [path](std::string_view pattern) {
    if (pattern.starts_with("*.")) return path.ends_with(pattern.substr(1));
    if (!pattern.ends_with("/*")) return pattern == path || (pattern.size() <= 1 && path.size() <= 1);
    return path.starts_with(pattern.substr(0, pattern.size() - 1)) || path == pattern.substr(0, pattern.size() - 2);
  });
}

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

  Value& operator[](std::string_view pattern) {
    if (!pattern.ends_with("/*")) return values_[std::string{pattern}];
    pattern.remove_suffix(2);
    longest_prefix_ = std::max(longest_prefix_, pattern.size());
    return prefixes_[std::string{pattern}];
  }

  /// `path` is what follows the context root. The first rule that hits wins: exact, longest prefix, extension, default.
  Match match(std::string_view path) const {
    if (path.size() <= 1) {
      if (const Value* root = find("")) return {root, {}, path};
    } else if (const Value* exact = find(path)) {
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

  /// Finds the longest prefix. The client chooses the path's length, so no more of it is searched than the longest
  /// pattern.
  Match match_prefix(std::string_view path) const {
    std::size_t end = path.size() <= longest_prefix_ ? path.size() : path.rfind('/', longest_prefix_);
    while (end != std::string_view::npos) {
      const std::string_view prefix = path.substr(0, end);
      if (const auto found = prefixes_.find(prefix); found != prefixes_.end()) {
        return {&found->second, prefix, path.substr(end)};
      }
      end = prefix.rfind('/');
    }
    return {};
  }

  std::map<std::string, Value, std::less<>> values_;
  std::map<std::string, Value, std::less<>> prefixes_;  ///< without their "/*"
  std::size_t longest_prefix_ = 0;
};

}  // namespace reeve::containers
