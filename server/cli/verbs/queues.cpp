// The verbs on queues and topics.

#include <cmath>
#include <iostream>
#include <iterator>
#include <utility>

#include <fmt/format.h>

#include "server/admin/api/replies.hpp"
#include "server/cli/client.hpp"
#include "server/cli/output.hpp"
#include "server/cli/verbs.hpp"
#include "server/resources/messaging/message.hpp"
#include "server/support/utf8.hpp"

namespace reeve::cli {
namespace {

/// Reads the lines that are available now, and at least one. So a slow writer's messages are sent without delay.
json::array read_batch() {
  constexpr std::size_t most_lines = 1000;
  constexpr std::size_t most_bytes = std::size_t{1} << 20U;
  json::array batch;
  std::size_t bytes = 0;
  for (std::string line; std::getline(std::cin, line);) {
    if (line.ends_with('\r')) line.pop_back();
    batch.emplace_back(line);
    bytes += line.size();
    if (batch.size() == most_lines || bytes >= most_bytes || std::cin.rdbuf()->in_avail() <= 0) break;
  }
  return batch;
}

bool is_in_doubt(const json::object& reply) { return text_at(reply, "error").ends_with(resources::send_in_doubt); }

json::object send_lines(const Command& command) {
  std::ios::sync_with_stdio(false);
  const deployment::DomainFolder domain = command.domain();
  json::object request{{"name", command.operands[0]}, {"properties", admin::array_of(command.values("property"))}};
  if (const auto delay = command.number("delay", 1e9)) request["delay"] = *delay;
  std::size_t sent = 0;
  const auto send = [&](json::array batch) {
    const std::size_t count = batch.size();
    request["messages"] = std::move(batch);
    json::object reply = ask(domain, "/queues/send", request);
    if (!reply.contains("error")) sent += count;
    return reply;
  };

  json::object reply = send({});  // an unknown name is refused before anything has been typed
  while (!reply.contains("error")) {
    const json::array batch = read_batch();
    if (batch.empty()) break;
    reply = send(batch);
    if (!reply.contains("error")) continue;
    if (is_in_doubt(reply)) {
      reply["error"] = fmt::format("lines {} to {}: {}", sent + 1, sent + batch.size(), text_at(reply, "error"));
      break;
    }
    // The server refuses a batch as a whole. So send its lines one by one, until the one that it refuses is found.
    for (const json::value& line : batch) {
      reply = send(json::array(1, line));
      if (!reply.contains("error")) continue;
      reply["error"] =
          fmt::format("line {}{}: {}", sent + 1, is_in_doubt(reply) ? "" : " and those after it were not sent",
                      text_at(reply, "error"));
      break;
    }
  }
  reply["sent"] = sent;
  return reply;
}

std::string show_sent(const json::object& reply) {
  return fmt::format("Sent {} message{}.\n", cell(reply.at("sent")), reply.at("sent") == 1 ? "" : "s");
}

/// The queue and the ids. Both `--id A --id B` and `--id A B` name two messages.
json::object request_for_messages(const Command& command) {
  std::vector<std::string> ids = command.values("id");
  if (ids.empty() && command.operands.size() > 1) throw UsageError{"write --id before the ids of messages"};
  ids.insert(ids.end(), std::next(command.operands.begin()), command.operands.end());
  return {{"name", command.operands[0]}, {"ids", admin::array_of(ids)}};
}

json::object browse_messages(const Command& command) {
  json::object request = request_for_messages(command);
  if (const auto limit = command.number("limit", 10'000)) {
    if (*limit < 1 || *limit != std::floor(*limit)) throw UsageError{"--limit takes a whole number from 1"};
    request["limit"] = static_cast<int>(*limit);
  }
  return ask(command.domain(), "/queues/browse", request);
}

/// As one line that cannot steer a terminal.
std::string quoted_text(std::string_view text) {
  constexpr std::size_t most_bytes = 1000;
  return to_json_string(to_valid_utf8(text, most_bytes)) + (text.size() > most_bytes ? "..." : "");
}

std::string show_message(const json::object& message) {
  std::string text = fmt::format("{}  {}", cell(message.at("id")), cell(message.at("state")));
  for (const auto& [key, what] : {std::pair{"due_in_ms", "due"}, {"expires_in_ms", "expires"}}) {
    if (message.at(key).is_null()) continue;
    text += fmt::format(", {} in {}", what, span_text(message.at(key).to_number<double>()));
  }
  Table details;
  details.add({"", "deliveries", cell(message.at("delivery_count"))});
  const std::string failure = text_at(message, "last_failure");
  if (!failure.empty()) details.add({"", "last failure", quoted_text(failure)});
  for (const auto& [name, value] : message.at("properties").as_object())
    details.add({"", "property", fmt::format("{} = {}", printable(name), quoted_text(value.as_string()))});
  details.add({"", "body",
               fmt::format("{} ({} bytes)", quoted_text(text_at(message, "body")), cell(message.at("body_bytes")))});
  return text + "\n" + details.text();
}

std::string show_messages(const json::object& reply) {
  std::string text;
  for (const json::value& message : reply.at("messages").as_array())
    text += (text.empty() ? "" : "\n") + show_message(message.as_object());
  if (text.empty()) return fmt::format("{} has no messages.\n", cell(reply.at("name")));
  return reply.at("more") == true ? text + "\nThere are more messages behind these.\n" : text;
}

json::object ask_to_remove(const Command& command, std::string_view route) {
  if (command.has("all") == command.has("id")) throw UsageError{"give either --id or --all"};
  json::object request = request_for_messages(command);
  request["all"] = command.has("all");
  if (const auto to = command.value("to")) request["to"] = *to;
  return ask(command.domain(), route, request);
}

std::string show_removed(const json::object& reply) {
  const bool is_move = reply.contains("moved");
  const json::value& count = reply.at(is_move ? "moved" : "purged");
  std::string text = fmt::format("{} {} message{} from {}.\n", is_move ? "Moved" : "Purged", cell(count),
                                 count == 1 ? "" : "s", cell(reply.at("name")));
  if (reply.at("in_flight") != 0) text += fmt::format("Left {} that handlers have now.\n", cell(reply.at("in_flight")));
  return text;
}

std::string show_queue_list(const json::object& reply) {
  return reply.at("queues").as_array().empty() ? "The domain has no queue or topic.\n" : show_queues(reply);
}

std::string show_paused(const json::object& reply) {
  return fmt::format("Delivery from {} {}.\n", cell(reply.at("name")),
                     reply.at("paused") == true ? "is paused" : "goes on");
}

json::object unsubscribe(const Command& command) {
  return ask(command.domain(), "/queues/unsubscribe",
             {{"name", command.operands[0]}, {"subscription", command.operands[1]}});
}

std::string show_unsubscribed(const json::object& reply) {
  return fmt::format("Subscription {} of {} ends as soon as it has no consumer.\n", cell(reply.at("subscription")),
                     cell(reply.at("name")));
}

/// The entries under `key` of every queue, each with that queue's name.
json::array gather(const json::object& reply, std::string_view key) {
  json::array all;
  for (const json::value& queue : reply.at("queues").as_array()) {
    for (json::value entry : queue.at(key).as_array()) {
      entry.as_object()["queue"] = queue.at("name");
      all.push_back(std::move(entry));
    }
  }
  return all;
}

}  // namespace

std::string show_queues(const json::object& reply) {
  const json::array subscriptions = gather(reply, "subscriptions");
  const json::array consumers = gather(reply, "consumers");
  std::string troubles;
  for (const json::value& queue : reply.at("queues").as_array()) {
    if (!text_at(queue.as_object(), "trouble").empty()) {
      troubles +=
          fmt::format("The figures of {} are out of date: {}\n", cell(queue.at("name")), cell(queue.at("trouble")));
    }
  }
  return table_of(reply.at("queues").as_array(), {{"QUEUE", "name"},
                                                  {"JNDI NAME", "jndi_names"},
                                                  {"KIND", "kind"},
                                                  {"PAUSED", "paused"},
                                                  {"DEPTH", "depth"},
                                                  {"IN FLIGHT", "in_flight"},
                                                  {"DELAYED", "delayed"},
                                                  {"SENT", "sent"},
                                                  {"ACKNOWLEDGED", "acknowledged"},
                                                  {"REDELIVERED", "redelivered"},
                                                  {"DEAD", "dead"},
                                                  {"EXPIRED", "expired"}}) +
         troubles + (subscriptions.empty() ? "" : "\n") +
         table_of(subscriptions,
                  {{"SUBSCRIPTION", "name"}, {"TOPIC", "queue"}, {"DURABLE", "durable"}, {"DEPTH", "depth"}}) +
         (consumers.empty() ? "" : "\n") +
         table_of(consumers, {{"CONSUMER", "name"},
                              {"QUEUE", "queue"},
                              {"WORK MANAGER", "work_manager"},
                              {"CONSUMING", "consuming"},
                              {"LIMIT", "limit"},
                              {"SET BY", "limited_by"},
                              {"HANDLED", "handled"},
                              {"FAILED", "failed"},
                              {"HELD BACK", "held_back"}});
}

std::vector<Verb> queue_verbs() {
  const Option by_id{"id", "ID...", "the message with this id"};
  const Option all{"all", "", "every message that the queue holds now"};
  return {
      {"queue send",
       "NAME",
       "Send each line of standard input as a message",
       {{"property", "NAME=VALUE...", "a property of every message"},
        {"delay", "SECONDS", "deliver them no sooner than this"}},
       send_lines,
       show_sent},
      {"queue list",
       "",
       "List the queues, topics and consumers",
       {},
       [](const Command& command) { return ask(command.domain(), "/queues"); },
       show_queue_list},
      {"queue browse",
       "NAME [ID]...",
       "Show a queue's messages, and consume none",
       {{"limit", "N", "at most this many; 100 by default"}, by_id},
       browse_messages,
       show_messages},
      {"queue move",
       "NAME [ID]...",
       "Move messages to another queue or topic",
       {{"to", "NAME", "where to; by default each goes back to where it failed"}, by_id, all},
       [](const Command& command) { return ask_to_remove(command, "/queues/move"); },
       show_removed},
      {"queue purge",
       "NAME [ID]...",
       "Discard messages",
       {by_id, all},
       [](const Command& command) { return ask_to_remove(command, "/queues/purge"); },
       show_removed},
      {"queue pause",
       "NAME",
       "Stop delivering; sends go on",
       {},
       [](const Command& command) { return ask(command.domain(), "/queues/pause", {{"name", command.operands[0]}}); },
       show_paused},
      {"queue resume",
       "NAME",
       "Deliver again",
       {},
       [](const Command& command) { return ask(command.domain(), "/queues/resume", {{"name", command.operands[0]}}); },
       show_paused},
      {"queue unsubscribe",
       "TOPIC SUBSCRIPTION",
       "End a durable subscription, and discard its messages",
       {},
       unsubscribe,
       show_unsubscribed}};
}

}  // namespace reeve::cli
