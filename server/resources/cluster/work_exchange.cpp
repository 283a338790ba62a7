#include "server/resources/cluster/work_exchange.hpp"

#include <algorithm>
#include <set>

#include <reeve/detail/wire.hpp>

namespace reeve::resources {
namespace {

/// A member answers an order without waiting for a worker, so one that takes longer is passed over.
constexpr std::chrono::seconds order_timeout{2};

constexpr std::string_view work_offer_prefix = "work ";

/// An application's name has no slash.
std::string work_offer(const std::string& application, const std::string& kind) {
  return fmt::format("{}{}/{}", work_offer_prefix, application, kind);
}

}  // namespace

WorkExchange::WorkExchange(std::shared_ptr<Cluster> cluster) : cluster_(std::move(cluster)) {
  cluster_->staff(Desk::work, {std::bind_front(&WorkExchange::receive, this), [this] { pulse(); }});
}

WorkExchange::~WorkExchange() { cluster_->vacate(Desk::work); }

void WorkExchange::open(WorkSite& site, const std::string& application, const std::vector<std::string>& kinds) {
  const Lock lock{sites_mutex_};
  Site& added = *sites_.insert(sites_.begin(), {&site, application});
  for (const std::string& kind : kinds) cluster_->offer(added.offers.emplace_back(work_offer(application, kind)));
}

void WorkExchange::close(WorkSite& site) {
  const Lock lock{sites_mutex_};
  const auto found = std::ranges::find(sites_, &site, &Site::site);
  if (found == sites_.end()) return;
  for (const std::string& offer : found->offers) cluster_->withdraw(offer);
  sites_.erase(found);
}

std::vector<std::string> WorkExchange::kinds_of(const Member& member) {
  std::vector<std::string> kinds;
  for (const std::string& offer : member.offers) {
    if (offer.starts_with(work_offer_prefix)) kinds.push_back(offer.substr(work_offer_prefix.size()));
  }
  return kinds;
}

bool WorkExchange::runs(const Member& member, const WorkOrder& order) {
  return member.offers.contains(work_offer(order.application, order.kind));
}

NatsMessage WorkExchange::letter(const std::string& to, Verb verb, std::uint64_t ticket, std::string_view rest) const {
  return cluster_->letter(Desk::work, to, wire::pack(verb, ticket, rest));
}

NatsMessage WorkExchange::order_letter(const std::string& to, std::uint64_t ticket, const WorkOrder& order,
                                       bool only_if_idle) const {
  std::string text =
      wire::pack(only_if_idle, order.application, order.module, order.work_manager, order.kind, order.argument);
  const Caller caller = order.context.caller ? *order.context.caller : Caller{};
  wire::append(text, order.context.caller != nullptr, caller.user, caller.groups);
  return letter(to, Verb::order, ticket, text);
}

void WorkExchange::check_size(const WorkOrder& order) const {
  cluster_->link().check_size(order_letter(cluster_->process(), 0, order, false));
}

WorkExchange::Placement WorkExchange::place(const Member& member, const WorkOrder& order, bool only_if_idle,
                                            Listener listener) {
  const std::uint64_t ticket = ++last_ticket_;
  {
    const Lock lock{mutex_};
    ordered_.emplace(ticket, Ordered{member.process, member.server, std::move(listener)});
  }
  Placement placement;
  try {
    const NatsReply reply =
        cluster_->link().request(order_letter(member.process, ticket, order, only_if_idle), order_timeout);
    std::tie(placement.verdict, placement.backlog, placement.reason) =
        wire::Reader{reply.message.data}.read<WorkAnswer::Verdict, std::uint64_t, std::string>();
    if (!reply.is_answer()) placement.reason = "it does not answer";
  } catch (const std::exception& error) {
    placement.reason = error.what();
  }

  if (placement.verdict != WorkAnswer::Verdict::taken) {
    decltype(ordered_)::node_type dropped;
    const Lock lock{mutex_};
    // The answer may have been overtaken by the start, or by the end.
    if (const auto found = ordered_.find(ticket); found != ordered_.end() && !found->second.started) {
      dropped = ordered_.extract(found);
      return placement;
    }
  }
  placement.verdict = WorkAnswer::Verdict::taken;
  placement.release = [this, ticket] { release(ticket); };
  placement.abandon = [this, ticket, process = member.process] {
    end(ticket, {WorkOutcome::End::rejected, "its application was stopped by force"});
    cluster_->post(letter(process, Verb::forget, ticket));
  };
  return placement;
}

std::string WorkExchange::receive(const std::string& from, std::string_view text) {
  const auto [verb, ticket, rest] = wire::Reader{text}.read<Verb, std::uint64_t, wire::Text>();
  switch (verb) {
    case Verb::order: return take({from, ticket}, rest);
    case Verb::start: return wire::pack(allow_start(ticket));
    case Verb::outcome: {
      auto [how, result] = wire::Reader{rest}.read<WorkOutcome::End, std::string>();
      end(ticket, {how, std::move(result)});
      cluster_->link().publish(letter(from, Verb::forget, ticket));
      break;
    }
    case Verb::release: let_go({from, ticket}, false); break;
    case Verb::forget: let_go({from, ticket}, true); break;
  }
  return {};
}

bool WorkExchange::allow_start(std::uint64_t ticket) {
  std::function<void()> started;
  {
    const Lock lock{mutex_};
    const auto found = ordered_.find(ticket);
    if (found == ordered_.end()) return false;
    found->second.started = true;
    started = found->second.listener.started;
  }
  started();
  return true;
}

void WorkExchange::release(std::uint64_t ticket) {
  const Lock lock{mutex_};
  const auto found = ordered_.find(ticket);
  if (found == ordered_.end()) return;
  found->second.released = true;
  cluster_->post(letter(found->second.process, Verb::release, ticket));
}

void WorkExchange::end(std::uint64_t ticket, WorkOutcome outcome) {
  Ordered ended;
  {
    const Lock lock{mutex_};
    auto node = ordered_.extract(ticket);
    if (!node) return;
    ended = std::move(node.mapped());
  }
  if (outcome.end == WorkOutcome::End::rejected) {
    outcome.text = fmt::format("the work {} on member {}: {}", ended.started ? "was lost" : "never started",
                               ended.server, outcome.text);
    if (ended.started) outcome.end = WorkOutcome::End::failed;
  }
  ended.listener.ended(outcome);
}

std::string WorkExchange::take(const Key& key, std::string_view text) {
  wire::Reader fields{text};
  const bool only_if_idle = fields.next<bool>();
  WorkOrder order;
  for (std::string* field : {&order.application, &order.module, &order.work_manager, &order.kind, &order.argument}) {
    *field = fields.next<std::string>();
  }
  auto [proven, user, groups] = fields.read<bool, std::string, std::vector<std::string>>();
  if (proven) order.context.caller = std::make_shared<const Caller>(Caller{std::move(user), std::move(groups)});

  {
    const Lock lock{mutex_};
    taken_[key].since = Clock::now();
  }
  WorkAnswer answer{.reason = "the application is not running"};
  {
    const Lock lock{sites_mutex_};
    const auto found = std::ranges::find(sites_, order.application, &Site::application);
    if (found != sites_.end()) answer = found->site->admit(order, only_if_idle, progress_of(key));
  }
  const Lock lock{mutex_};
  if (answer.verdict != WorkAnswer::Verdict::taken) taken_.erase(key);
  if (const auto found = taken_.find(key); found != taken_.end()) found->second.release = answer.release;
  return wire::pack(answer.verdict, answer.backlog, answer.reason);
}

WorkProgress WorkExchange::progress_of(const Key& key) {
  const auto may_start = [this, key] {
    try {
      const NatsReply reply =
          cluster_->link().request(letter(key.first, Verb::start, key.second), cluster_->settings().member_timeout);
      return reply.is_answer() && wire::Reader{reply.message.data}.next<bool>();
    } catch (const std::exception&) {
      return false;
    }
  };
  // The outcome waits until the slots are free, so that whoever hears it finds room for more.
  return {may_start, [](const WorkOutcome& /*outcome*/) {},
          [this, key](const WorkOutcome& outcome) { cluster_->post(record(key, outcome)); }};
}

NatsMessage WorkExchange::record(const Key& key, const WorkOutcome& outcome) {
  NatsMessage message = letter(key.first, Verb::outcome, key.second, wire::pack(outcome.end, outcome.text));
  try {
    cluster_->link().check_size(message);
  } catch (const MessagingError& error) {
    message = letter(key.first, Verb::outcome, key.second,
                     wire::pack(WorkOutcome::End::failed, fmt::format("the result cannot be sent: {}", error.what())));
  }
  const Lock lock{mutex_};
  taken_[key] = {Clock::now(), nullptr, message};
  return message;
}

void WorkExchange::let_go(const Key& key, bool forget) {
  std::function<void()> release;
  {
    const Lock lock{mutex_};
    const auto found = taken_.find(key);
    if (found == taken_.end()) return;
    if (!found->second.outcome) release = found->second.release;
    if (forget) taken_.erase(found);
  }
  if (release) release();
}

void WorkExchange::pulse() {
  std::set<std::string> present;
  for (const Member& member : cluster_->members()) present.insert(member.process);
  std::vector<std::uint64_t> lost;
  std::vector<Key> orphans;
  std::vector<NatsMessage> repeats;
  {
    const Lock lock{mutex_};
    for (const auto& [ticket, each] : ordered_) {
      if (!present.contains(each.process)) lost.push_back(ticket);
      if (each.released) repeats.push_back(letter(each.process, Verb::release, ticket));
    }
    for (const auto& [key, each] : taken_) {
      // An order may arrive before its sender's first pulse.
      const bool is_old = Clock::now() - each.since > cluster_->settings().member_timeout;
      if (!present.contains(key.first)) {
        if (is_old && !each.outcome) orphans.push_back(key);
      } else if (each.outcome) {
        repeats.push_back(*each.outcome);
      }
    }
    // A sender that was silent here may still be waiting, if it has gone on hearing this member.
    std::erase_if(taken_, [&](const auto& each) {
      return each.second.outcome && !present.contains(each.first.first) &&
             Clock::now() - each.second.since > 10 * cluster_->settings().member_timeout;
    });
  }
  for (const std::uint64_t ticket : lost) end(ticket, {WorkOutcome::End::rejected, "the member no longer answers"});
  for (const Key& key : orphans) let_go(key, true);
  for (const NatsMessage& message : repeats) cluster_->link().publish(message);
}

}  // namespace reeve::resources
