#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace reeve {

/// Someone who has proven who they are.
struct Caller {
  std::string user;
  std::vector<std::string> groups;
  std::string tenant;  ///< empty unless a token or an authenticator has named one
};

/// Null stands for an anonymous caller.
using CallerRef = std::shared_ptr<const Caller>;

/// The user name `anonymous` matches callers who have proven nothing.
inline bool is_user(const Caller* caller, std::string_view user) {
  return caller != nullptr ? caller->user == user : user == "anonymous";
}

/// All callers are in the group `everyone`, and all proven ones in `users`.
inline bool is_in_group(const Caller* caller, std::string_view group) {
  if (group == "everyone") return true;
  return caller != nullptr && (group == "users" || std::ranges::find(caller->groups, group) != caller->groups.end());
}

}  // namespace reeve
