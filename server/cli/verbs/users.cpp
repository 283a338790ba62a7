// The verbs on the domain's users. A running server takes a change at once.

#include "server/resources/users/users.hpp"

#include <unistd.h>

#include <iostream>

#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "server/admin/api/replies.hpp"
#include "server/cli/client.hpp"
#include "server/cli/output.hpp"
#include "server/cli/verbs.hpp"

namespace reeve::cli {
namespace {

std::string read_password() {
  if (::isatty(STDIN_FILENO) != 0) {
    const char* typed = ::getpass("Password: ");
    return typed != nullptr ? typed : "";
  }
  std::string line;
  std::getline(std::cin, line);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

json::object tell_server_of_users(const Command& command, std::string_view outcome) {
  json::object reply = ask_or_do(command.domain(), "/users/reload", {}, [] { return json::object{}; });
  reply.insert({{"name", command.operands[0]}, {"outcome", outcome}});
  return reply;
}

json::object add_to_users(const Command& command) {
  const std::filesystem::path config = command.domain().config();
  const bool is_new = resources::add_user(config, command.operands[0], read_password(), command.values("group"));
  return tell_server_of_users(command, is_new ? "added" : "changed");
}

json::object remove_from_users(const Command& command) {
  if (!resources::remove_user(command.domain().config(), command.operands[0])) {
    throw std::runtime_error{"there is no user " + descriptors::quote(command.operands[0])};
  }
  return tell_server_of_users(command, "removed");
}

json::object list_users(const Command& command) {
  const auto user_json = [](const auto& user) {
    return json::object{{"name", user.first}, {"groups", admin::array_of(user.second.groups)}};
  };
  return {{"users", admin::array_of(resources::read_users(command.domain().config()), user_json)}};
}

std::string show_user(const json::object& reply) {
  return fmt::format("The user {} is {}.\n", cell(reply.at("name")), cell(reply.at("outcome")));
}

std::string show_users(const json::object& reply) {
  const json::array& users = reply.at("users").as_array();
  return users.empty() ? "The domain has no users.\n" : table_of(users, {{"USER", "name"}, {"GROUPS", "groups"}});
}

}  // namespace

std::vector<Verb> user_verbs() {
  return {{"user add",
           "NAME",
           "Add a user, or set one's password, from standard input",
           {{"group", "GROUP...", "a group to put the user in"}},
           add_to_users,
           show_user},
          {"user list", "", "List the users and their groups", {}, list_users, show_users},
          {"user remove", "NAME", "Remove a user", {}, remove_from_users, show_user}};
}

}  // namespace reeve::cli
