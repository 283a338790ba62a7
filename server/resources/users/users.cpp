#include "server/resources/users/users.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <iomanip>
#include <set>
#include <sstream>
#include <stdexcept>

#include <fmt/core.h>

#include "server/resources/users/colon_file.hpp"
#include "server/resources/users/password.hpp"
#include "server/support/errors.hpp"
#include "server/support/unique_fd.hpp"

namespace reeve::resources {
namespace {

/// Empty for a good name. `what` is "user" or "group".
std::string name_problem(std::string_view what, std::string_view name) {
  const auto forbidden = [](unsigned char c) { return c < ' ' || c == 0x7f || c == ':' || c == '"' || c == '\\'; };
  if (name.empty() || name.size() > 255) return fmt::format("a {} name has 1 to 255 bytes", what);
  if (std::ranges::any_of(name, forbidden) || name.starts_with('#') || name.starts_with(' ') || name.ends_with(' ')) {
    return fmt::format(
        "a {} name has no colon, double quote, backslash or control character, no space at either end and no # in "
        "front",
        what);
  }
  const bool reserved = what == "user" ? name == "anonymous" : name == "everyone" || name == "users";
  return reserved ? fmt::format("the {} name '{}' is built in and cannot be defined", what, name) : "";
}

// As in Apache, a name with a space in it stands in double quotes.
std::vector<std::string> members_of(const ColonFile::Record& group) {
  std::vector<std::string> members;
  std::istringstream stream{group.value};
  for (std::string member; stream >> std::quoted(member);) members.push_back(member);
  return members;
}

std::string group_line(std::string_view group, const std::vector<std::string>& members) {
  std::string line = fmt::format("{}:", group);
  for (const auto& member : members) {
    line += member.find(' ') == std::string::npos ? " " + member : " \"" + member + '"';
  }
  return line;
}

/// Both files, read under a lock on their folder that keeps other editors out until this is destroyed.
struct UserFiles {
  UserFiles(const std::filesystem::path& folder, int lock_kind)
      : lock(locked(folder, lock_kind)),
        users(folder / "users", "user:hash"),
        groups(folder / "groups", "group: user user ...") {}

  static UniqueFd locked(const std::filesystem::path& folder, int kind) {
    UniqueFd fd{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (!fd && errno == ENOENT && kind == LOCK_SH) return fd;
    if (!fd || TEMP_FAILURE_RETRY(::flock(fd.get(), kind)) != 0) throw_errno("cannot open " + folder.string());
    return fd;
  }

  UniqueFd lock;
  ColonFile users;
  ColonFile groups;
};

Users parse_users(const ColonFile& file) {
  Users users;
  HashChecker checker;
  for (const auto& [line, name, value] : file.records()) {
    if (const auto problem = name_problem("user", name); !problem.empty()) file.fail(line, problem);
    const std::string hash = value.substr(0, value.find(':'));  // a third field is a comment
    if (!checker.is_verifiable(hash)) {
      file.fail(line,
                fmt::format("the password of '{}' is not a whole hash of a kind that libxcrypt can verify; set it "
                            "again with `reeve user add` or `htpasswd -B`",
                            name));
    }
    if (!users.emplace(name, User{hash, {}}).second) {
      const auto first = std::ranges::find(file.records(), name, &ColonFile::Record::key);
      file.fail(line, fmt::format("the user '{}' is already defined on line {}", name, first->line));
    }
  }
  return users;
}

void join_group(ColonFile& file, const std::string& group, const std::string& user) {
  const ColonFile::Record* last = nullptr;
  for (const auto& record : file.records()) {
    if (record.key != group) continue;
    if (std::ranges::count(members_of(record), user) != 0) return;
    last = &record;
  }
  auto members = last != nullptr ? members_of(*last) : std::vector<std::string>{};
  members.push_back(user);
  if (last != nullptr) {
    file.replace(*last, group_line(group, members));
  } else {
    file.append(group_line(group, members));
  }
}

}  // namespace

Users read_users(const std::filesystem::path& config_folder) {
  const UserFiles files{config_folder, LOCK_SH};
  Users users = parse_users(files.users);
  // Apache lets a group span several lines, and name people who have no password.
  for (const auto& group : files.groups.records()) {
    if (const auto problem = name_problem("group", group.key); !problem.empty()) files.groups.fail(group.line, problem);
    if (std::ranges::count(group.value, '"') % 2 != 0) files.groups.fail(group.line, "a double quote is not closed");
    for (const auto& member : members_of(group)) {
      const auto user = users.find(member);
      if (user == users.end()) continue;
      auto& groups = user->second.groups;
      const auto place = std::ranges::lower_bound(groups, group.key);
      if (place == groups.end() || *place != group.key) groups.insert(place, group.key);
    }
  }
  return users;
}

// Neither edit checks the other lines' hashes, so that a bad one can be mended. Each orders its two writes so that a
// crash between them leaves the user with fewer rights, never more.

bool add_user(const std::filesystem::path& config_folder, std::string_view name, std::string_view password,
              const std::vector<std::string>& groups) {
  if (const auto problem = name_problem("user", name); !problem.empty()) throw std::invalid_argument{problem};
  for (const auto& group : groups) {
    if (const auto problem = name_problem("group", group); !problem.empty()) throw std::invalid_argument{problem};
    if (group.find(',') != std::string::npos)
      throw std::invalid_argument{"a group's name has no comma: give each group by itself"};
  }
  if (password.empty() || !is_hashable(password)) {
    throw std::invalid_argument{"a password has 1 to 511 bytes, none of them NUL"};
  }
  const std::string line = fmt::format("{}:{}", name, hash_password(std::string{password}));

  UserFiles files{config_folder, LOCK_EX};
  bool is_new = true;
  for (const auto& record : files.users.records()) {
    if (record.key != name) continue;
    if (std::exchange(is_new, false)) {
      const auto comment = record.value.find(':');
      files.users.replace(record, comment == std::string::npos ? line : line + record.value.substr(comment));
    } else {
      files.users.erase(record);
    }
  }
  if (is_new) files.users.append(line);
  for (const auto& group : std::set(groups.begin(), groups.end())) join_group(files.groups, group, std::string{name});
  files.users.save();
  files.groups.save();
  return is_new;
}

bool remove_user(const std::filesystem::path& config_folder, std::string_view name) {
  UserFiles files{config_folder, LOCK_EX};
  bool found = false;
  for (const auto& record : files.users.records()) {
    if (record.key != name) continue;
    files.users.erase(record);
    found = true;
  }
  if (!found) return false;
  for (const auto& group : files.groups.records()) {
    auto members = members_of(group);
    if (std::erase(members, name) != 0) files.groups.replace(group, group_line(group.key, members));
  }
  files.groups.save();
  files.users.save();
  return true;
}

}  // namespace reeve::resources
