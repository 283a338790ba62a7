// The domain's users: `users` in htpasswd format and `groups` in Apache's group format, both in the config folder.
// These functions block. They throw exceptions whose text is fit for the operator, and which never quote a hash.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace reeve::resources {

struct User {
  std::string password_hash;
  std::vector<std::string> groups;  ///< sorted

  bool operator==(const User&) const = default;
};

/// By name.
using Users = std::map<std::string, User, std::less<>>;

/// A missing file is an empty one. A malformed line, a repeated user or a hash that cannot be verified is an error
/// that names the file and line.
Users read_users(const std::filesystem::path& config_folder);

/// Sets the password of `name` and adds it to `groups`. True if the user is new. Other lines stay as they are.
bool add_user(const std::filesystem::path& config_folder, std::string_view name, std::string_view password,
              const std::vector<std::string>& groups = {});

/// Removes `name` from both files. False if there was no such user.
bool remove_user(const std::filesystem::path& config_folder, std::string_view name);

}  // namespace reeve::resources
