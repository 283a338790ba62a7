#include "server/admin/why/resource_answers.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/admin/reports/exhaustion.hpp"

namespace reeve::admin {
namespace {

constexpr std::size_t oldest_leases_shown = 10;

std::string owner_name(const accounts::Owner& owner) {
  return owner.application.empty() ? "the server" : owner.application;
}

std::vector<scheduler::Holder> largest_first(const std::map<std::string, std::size_t>& held_by_application) {
  std::vector<scheduler::Holder> holders;
  for (const auto& [application, count] : held_by_application) {
    if (count > 0) holders.push_back({application, "", count});
  }
  std::ranges::stable_sort(holders, std::greater{}, &scheduler::Holder::count);
  return holders;
}

/// The versions of an application are added up.
std::vector<scheduler::Holder> holders_of(const accounts::Statement& statement) {
  std::map<std::string, std::size_t> used;
  for (const accounts::AccountStatement& account : statement.accounts) used[account.owner.application] += account.used;
  return largest_first(used);
}

Answer about_resource(const accounts::Statement& statement) {
  const accounts::Description& resource = statement.resource;
  return {
      .kind = "resource",
      .name = resource.name,
      .subject = fmt::format("shared resource {}: {} in use, of {}", resource.name,
                             amount_text(statement.used, resource.unit), amount_text(statement.total, resource.unit)),
      .holders = holders_of(statement),
      .unit = resource.unit};
}

void mark_exhausted(Answer& answer, const accounts::Description& resource) {
  answer.limit = resource.name;
  answer.constraint = resource.setting;
  answer.remedy = resource.setting.empty() ? "the total is fixed" : "raise " + resource.setting;
  if (answer.holders.empty() || answer.holders.front().application.empty()) return;
  answer.remedy += fmt::format("{} find out why {} holds so much, and mend or stop it",
                               resource.setting.empty() ? ", so" : ", or", answer.holders.front().application);
}

void explain_consumer(Answer& answer, const containers::ConsumerReport& consumer) {
  const resources::ConsumerStatus& status = consumer.status;
  if (status.paused) {
    answer.limit = "consumer-paused";
    answer.reason = fmt::format("{} takes no messages while its application is not in service.", status.label);
  } else if (status.is_retrying_suspects) {
    answer.limit = "crash-suspects";
    answer.reason = fmt::format("{} takes no new messages: {}.", status.label, status.held_back);
    answer.remedy = "none is needed; it goes on when those have been handled";
  } else if (status.is_backing_off) {
    answer.limit = "redelivery-delay";
    answer.reason = fmt::format("{} keeps its messages in order, and {}.", status.label, status.held_back);
    answer.remedy = "'reeve queue browse' says why it fails; mend that, remove the message, or set a redelivery-limit";
  } else if (status.consuming >= status.limit) {
    const bool by_default = consumer.limited_by == "default";
    answer.limit = "consumers";
    answer.constraint = consumer.limited_by;
    answer.reason =
        fmt::format("{} handles {} at once under {}, {}.", status.label, status.limit, consumer.work_manager,
                    by_default ? "the default for a work manager without a max-threads-constraint"
                               : fmt::format("as its {} says", consumer.limited_by));
    answer.remedy = by_default ? "give that work manager a max-threads-constraint" : "raise its " + answer.constraint;
  } else if (status.waiting > 0 || !status.held_back.empty()) {
    answer.limit = "work-manager";
    answer.reason = fmt::format("{} is held back under {}{}{}.", status.label, consumer.work_manager,
                                status.held_back.empty() ? "" : ": ", status.held_back);
    answer.remedy = "ask 'reeve why " + consumer.work_manager + "'";
    answer.action = RemedyAction{"why", consumer.work_manager};
  }
}

void explain_redelivery(Answer& answer, const resources::DestinationStatus& destination) {
  const resources::Backlog& backlog = destination.backlog;
  answer.limit = "redelivery-delay";
  answer.reason = fmt::format("{} of its {} messages failed or were sent with a delay, and wait until they are due.",
                              backlog.delayed, backlog.messages());
  if (const auto due = destination.next_redelivery)
    answer.reason += fmt::format(" The first is due in {:.1f} s.", to_seconds(*due));
  answer.remedy = "'reeve queue browse' says why each has failed; mend that, or lower the redelivery-delay";
}

}  // namespace

std::string amount_text(std::size_t amount, std::string_view unit) {
  if (unit != "bytes" || amount < 1024) return fmt::format("{} {}", amount, unit);
  constexpr std::array<std::string_view, 3> multiples{"KiB", "MiB", "GiB"};
  double scaled = static_cast<double>(amount) / 1024;
  std::size_t multiple = 0;
  for (; scaled >= 1024 && multiple + 1 < multiples.size(); ++multiple) scaled /= 1024;
  return fmt::format("{:.1f} {}", scaled, multiples.at(multiple));
}

Answer shared_resource_answer(const accounts::Statement& statement) {
  Answer answer = about_resource(statement);
  std::set<std::string> exhausted;
  for (const accounts::AccountStatement& account : statement.accounts) {
    if (is_exhausted(statement, account)) exhausted.insert(owner_name(account.owner));
  }
  if (exhausted.empty()) {
    answer.reason = "Every application can take more of it.";
  } else {
    answer.reason = fmt::format("It is used up for {}.", fmt::join(exhausted, ", "));
    mark_exhausted(answer, statement.resource);
  }
  return answer;
}

std::optional<Answer> exhausted_account_answer(const accounts::Statement& statement, const accounts::Owner& owner) {
  const auto account_of = [&statement](const accounts::Owner& wanted) {
    return std::ranges::find(statement.accounts, wanted, &accounts::AccountStatement::owner);
  };
  auto account = account_of(owner);
  if (account == statement.accounts.end()) account = account_of({owner.application});
  if (account == statement.accounts.end() || !is_exhausted(statement, *account)) return std::nullopt;

  const std::string& unit = statement.resource.unit;
  Answer answer = about_resource(statement);
  answer.application = owner.application;
  answer.reason = fmt::format(
      "Whatever needs more of it is refused or waits: {} holds {}, and may take {}.", owner_name(owner),
      amount_text(account->used, unit),
      account->available == 0 ? "no more" : fmt::format("only {} more", amount_text(account->available, unit)));
  if (statement.used + account->available < statement.total) answer.reason += " The rest is kept for the others.";
  mark_exhausted(answer, statement.resource);
  return answer;
}

Answer data_source_answer(const resources::DataSourceStatus& source) {
  Answer answer{.kind = "data-source",
                .name = source.name,
                .subject = "data source " + source.name + (source.url.empty() ? "" : " (" + source.url + ")"),
                .reason = fmt::format("{} of {} connections are in use, and {} wait for one.", source.holders.size(),
                                      source.max_capacity, source.waiting)};
  if (source.state != resources::DataSourceStatus::State::running) {
    answer.limit = name_of(source.state);
    answer.reason = fmt::format("It is {}: {}", answer.limit, source.reason);
  } else if (source.holders.size() >= source.max_capacity || source.waiting > 0) {
    answer.limit = "max-capacity";
    answer.remedy = "raise its max-capacity; a max-threads-constraint that names it keeps the waiters off the threads";
    if (source.holders.size() < source.max_capacity) {
      answer.reason += " The others are being opened, or are kept for other applications.";
    }
    for (const auto& holder : std::span{source.holders}.first(std::min(source.holders.size(), oldest_leases_shown))) {
      answer.reason += fmt::format("\nHeld for {:.1f} s by {}.", to_seconds(holder.age), holder.label);
    }
    std::map<std::string, std::size_t> held;
    for (const auto& client : source.clients) held[client.owner.application] += client.held;
    answer.holders = largest_first(held);
  }
  return answer;
}

std::optional<Answer> data_source_obstacle(const resources::DataSourceStatus& source, const accounts::Owner& owner) {
  const auto client = std::ranges::find(source.clients, owner, &resources::DataSourceStatus::Client::owner);
  if (client == source.clients.end()) return std::nullopt;
  Answer answer = data_source_answer(source);
  const bool has_one_free =
      source.state == resources::DataSourceStatus::State::running && source.holders.size() < source.max_capacity;
  if (answer.is_clear() || (has_one_free && client->waiting == 0)) return std::nullopt;

  answer.application = owner.application;
  answer.subject = fmt::format("{} uses {}", owner.application, answer.subject);
  if (client->waiting > 0) {
    answer.reason = fmt::format("{} of its callers wait for a connection, the longest for {:.1f} s.\n{}",
                                client->waiting, to_seconds(client->longest_wait), answer.reason);
  }
  return answer;
}

Answer queue_answer(const resources::DestinationStatus& destination, const containers::ConsumerReport* consumer,
                    const std::vector<std::string>& awaited) {
  const resources::Backlog& backlog = destination.backlog;
  Answer answer{.kind = "queue",
                .name = destination.name,
                .subject = fmt::format("{}, with {} waiting and {} being handled", destination.name, backlog.depth,
                                       backlog.in_flight),
                .reason = std::string{nothing_holds_it_back}};
  if (!destination.trouble.empty()) {
    answer.limit = "broker";
    answer.reason = "The cluster's broker fails it: " + destination.trouble;
    answer.remedy = "bring the NATS servers back; the consumers then resume by themselves";
  } else if (destination.paused) {
    answer.limit = "paused";
    answer.reason = "Delivery is paused.";
    answer.remedy = "reeve queue resume " + destination.name;
    answer.action = RemedyAction{"resume", destination.name};
  } else if (consumer == nullptr && !awaited.empty()) {
    answer.limit = "consumer-starting";
    answer.reason = fmt::format("Its consumer is in {}, which is being started.", fmt::join(awaited, " and "));
    answer.remedy = "none is needed; delivery goes on when that start has ended";
  } else if (consumer == nullptr) {
    answer.limit = "no-consumer";
    answer.reason = "Nothing consumes it.";
    answer.remedy = "start an application with a message-driven bean or a listener for it";
  } else {
    explain_consumer(answer, *consumer);
    const bool only_delayed_ones_wait = backlog.depth == 0 && answer.limit != "consumer-paused";
    if (backlog.delayed > 0 && (answer.is_clear() || only_delayed_ones_wait)) explain_redelivery(answer, destination);
  }
  if (destination.refusal.empty() || answer.limit == "broker") return answer;
  const std::string refusal = fmt::format("Sends have been refused: {}.", destination.refusal);
  if (answer.is_clear()) {
    answer.limit = "sends-refused";
    answer.reason = refusal;
  } else {
    answer.reason += " " + refusal;
  }
  return answer;
}

}  // namespace reeve::admin
