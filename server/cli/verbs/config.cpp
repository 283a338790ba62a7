// `reload`, and the verbs that edit config.xml whether or not the server is up.

#include <fmt/format.h>

#include "descriptors/config_editor.hpp"
#include "server/admin/api/replies.hpp"
#include "server/cli/client.hpp"
#include "server/cli/output.hpp"
#include "server/cli/verbs.hpp"
#include "server/deployment/reloader.hpp"

namespace reeve::cli {
namespace {

constexpr std::string_view kinds_and_keys = R"(
KIND                         KEY
fair-share-request-class     fair-share
response-time-request-class  goal-ms
context-request-class        user:NAME and group:NAME, whose values are classes; they are kept in the order typed
min-threads-constraint       count
max-threads-constraint       count or connection-pool-name; queue-size
capacity                     count
work-manager                 each kind above, whose value is a name; max-queue-wait-millis; ignore-stuck-threads;
                             share-by.key, share-by.max-threads-each and share-by.capacity-each;
                             work-manager-shutdown-trigger.stuck-thread-count and .max-stuck-thread-time
)";

descriptors::Kind kind_operand(const Command& command) {
  try {
    return admin::kind_named(command.operands[0]);
  } catch (const std::runtime_error& error) {
    throw UsageError{error.what()};
  }
}

json::object edit_config_file(const Command& command, std::string_view action) {
  json::object request{{"action", action}, {"dry_run", command.has("dry-run")}};
  if (!command.operands.empty()) {
    request["kind"] = element_name(kind_operand(command));
    request["name"] = command.operands[1];
    request["settings"] = json::array(command.operands.begin() + 2, command.operands.end());
  }
  if (const auto application = command.value("application")) request["application"] = *application;
  const deployment::DomainFolder domain = command.domain();
  json::object reply = ask_or_do(domain, "/config/edit", request, [&] {
    return admin::attempt([&](descriptors::Diagnostics& diagnostics) {
      return admin::to_json(
          edit_offline(domain, admin::config_edit_from(request), command.has("dry-run"), diagnostics));
    });
  });
  reply["dry_run"] = command.has("dry-run");
  return reply;
}

json::object ask_to_reload(const Command& command) {
  json::object reply = ask(command.domain(), "/reload", {{"dry_run", command.has("dry-run")}});
  reply["dry_run"] = command.has("dry-run");
  return reply;
}

json::object compare_config(const Command& command) {
  const deployment::DomainFolder domain = command.domain();
  return ask_or_do(domain, "/reload", {{"dry_run", true}}, [&] {
    return admin::attempt([&](auto& diagnostics) { return admin::to_json(compare_offline(domain, diagnostics)); });
  });
}

std::string show_changes(const json::object& reply) {
  std::string text;
  for (const json::value& line : reply.at("changed").as_array()) text += cell(line) + "\n";
  for (const json::value& move : reply.at("moves").as_array()) {
    text +=
        fmt::format("{}, module {}: {} moves from {} to {}\n", cell(move.at("application")), cell(move.at("module")),
                    cell(move.at("component")), cell(move.at("from")), cell(move.at("to")));
  }
  for (const json::value& line : reply.at("need_restart").as_array()) text += cell(line) + " (needs a restart)\n";
  if (text.empty()) return "No setting differs.\n";
  return reply.contains("dry_run") && reply.at("dry_run") == true ? text + "This was a dry run: nothing has changed.\n"
                                                                  : text;
}

json::object list_config(const Command& command) {
  const auto kind = command.operands.empty() ? std::nullopt : std::optional{kind_operand(command)};
  const auto entries = descriptors::config_show(deployment::ConfigFile{command.domain()}.text(), kind,
                                                command.operands.size() > 1 ? command.operands[1] : "");
  return admin::to_json(entries);
}

std::string show_entries(const json::object& reply) {
  std::string text;
  for (const json::value& entry : reply.at("entries").as_array()) {
    text += fmt::format("{} {}", cell(entry.at("kind")), cell(entry.at("name")));
    for (const auto& setting : entry.at("settings").as_object())
      text += fmt::format(" {}={}", printable(setting.key()), cell(setting.value()));
    text += '\n';
  }
  return text.empty() ? "config.xml has none.\n" : text;
}

}  // namespace

std::vector<Verb> config_verbs() {
  const Option dry_run{"dry-run", "", "only print what would change"};
  return {{"reload",
           "",
           "Apply the domain's files as they are now, all or nothing",
           {dry_run},
           ask_to_reload,
           show_changes},
          {"config create",
           "KIND NAME [KEY=VALUE]...",
           "Add a work manager, request class or constraint",
           {dry_run},
           [](const Command& command) { return edit_config_file(command, "create"); },
           show_changes,
           kinds_and_keys},
          {"config set",
           "KIND NAME KEY=VALUE...",
           "Change one, in config.xml or an application's plan; an empty value removes the setting",
           {dry_run, {"application", "APP", "the application, or APP/MODULE, that defines it; needed if several do"}},
           [](const Command& command) { return edit_config_file(command, "set"); },
           show_changes,
           kinds_and_keys},
          {"config delete",
           "KIND NAME",
           "Remove one that nothing uses",
           {dry_run},
           [](const Command& command) { return edit_config_file(command, "delete"); },
           show_changes},
          {"config show", "[KIND] [NAME]", "List those in config.xml", {}, list_config, show_entries},
          {"config diff", "", "Compare the domain's files with what runs", {}, compare_config, show_changes},
          {"config rollback",
           "",
           "Return config.xml to the previous applied version",
           {dry_run},
           [](const Command& command) { return edit_config_file(command, "rollback"); },
           show_changes}};
}

}  // namespace reeve::cli
