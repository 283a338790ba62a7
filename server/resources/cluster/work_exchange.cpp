#include "server/resources/cluster/work_exchange.hpp"

#include <algorithm>
#include <set>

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
  cluster_->add_handler(ClusterService::work,
                        {std::bind_front(&WorkExchange::receive, this), [this] { on_heartbeat(); }});
}

WorkExchange::~WorkExchange() { cluster_->remove_handler(ClusterService::work); }

void WorkExchange::open(WorkReceiver& receiver, const std::string& application, const std::vector<std::string>& kinds) {
  const Lock lock{receivers_mutex_};
  OpenReceiver& added = *receivers_.insert(receivers_.begin(), {&receiver, application});
  for (const std::string& kind : kinds) cluster_->offer(added.offers.emplace_back(work_offer(application, kind)));
}

void WorkExchange::close(WorkReceiver& receiver) {
  const Lock lock{receivers_mutex_};
  const auto found = std::ranges::find(receivers_, &receiver, &OpenReceiver::receiver);
  if (found == receivers_.end()) return;
  for (const std::string& offer : found->offers) cluster_->withdraw(offer);
  receivers_.erase(found);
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

NatsMessage WorkExchange::message_to(const std::string& to, MessageKind kind, std::uint64_t work_id,
                                     std::string_view rest) const {
  return cluster_->message_to(ClusterService::work, to, protocol::encode(protocol::WorkMessage{kind, work_id, rest}));
}

NatsMessage WorkExchange::order_message(const std::string& to, std::uint64_t work_id, const WorkOrder& order,
                                        bool only_if_idle) const {
  return message_to(to, MessageKind::order, work_id, protocol::encode(order, only_if_idle));
}

void WorkExchange::check_size(const WorkOrder& order) const {
  cluster_->link().check_size(order_message(cluster_->process(), 0, order, false));
}

WorkExchange::Placement WorkExchange::place(const Member& member, const WorkOrder& order, bool only_if_idle,
                                            Listener listener) {
  const std::uint64_t work_id = ++last_work_id_;
  {
    const Lock lock{mutex_};
    sent_.emplace(work_id, SentWork{member.process, member.server, std::move(listener)});
  }
  Placement placement;
  try {
    const NatsReply reply =
        cluster_->link().request(order_message(member.process, work_id, order, only_if_idle), order_timeout);
    placement = {protocol::decode_admission(reply.message.data)};
    if (!reply.is_answer()) placement.reason = "it does not answer";
  } catch (const std::exception& error) {
    placement.reason = error.what();
  }

  if (placement.result != WorkAdmission::Result::accepted) {
    decltype(sent_)::node_type dropped;
    const Lock lock{mutex_};
    // The work may already have asked to start, or have ended. Then it was accepted, although the reply was lost.
    if (const auto found = sent_.find(work_id); found != sent_.end() && !found->second.started) {
      dropped = sent_.extract(found);
      return placement;
    }
  }
  placement.result = WorkAdmission::Result::accepted;
  placement.release = [this, work_id] { release(work_id); };
  placement.abandon = [this, work_id, process = member.process] {
    end(work_id, {WorkOutcome::End::rejected, "its application was stopped by force"});
    cluster_->publish_later(message_to(process, MessageKind::forget, work_id));
  };
  return placement;
}

std::string WorkExchange::receive(const std::string& from, std::string_view text) {
  const auto [kind, work_id, rest] = protocol::decode_work_message(text);
  switch (kind) {
    case MessageKind::order: return receive_order({from, work_id}, rest);
    case MessageKind::start: return protocol::encode_permission(allow_start(work_id));
    case MessageKind::outcome: {
      end(work_id, protocol::decode_outcome(rest));
      cluster_->link().publish(message_to(from, MessageKind::forget, work_id));
      break;
    }
    case MessageKind::release: release_accepted({from, work_id}, false); break;
    case MessageKind::forget: release_accepted({from, work_id}, true); break;
  }
  return {};
}

bool WorkExchange::allow_start(std::uint64_t work_id) {
  std::function<void()> started;
  {
    const Lock lock{mutex_};
    const auto found = sent_.find(work_id);
    if (found == sent_.end()) return false;
    found->second.started = true;
    started = found->second.listener.started;
  }
  started();
  return true;
}

void WorkExchange::release(std::uint64_t work_id) {
  const Lock lock{mutex_};
  const auto found = sent_.find(work_id);
  if (found == sent_.end()) return;
  found->second.released = true;
  cluster_->publish_later(message_to(found->second.process, MessageKind::release, work_id));
}

void WorkExchange::end(std::uint64_t work_id, WorkOutcome outcome) {
  SentWork ended;
  {
    const Lock lock{mutex_};
    auto node = sent_.extract(work_id);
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

std::string WorkExchange::receive_order(const Key& key, std::string_view text) {
  const auto [order, only_if_idle] = protocol::decode_order(text);
  {
    const Lock lock{mutex_};
    accepted_[key].since = Clock::now();
  }
  WorkAdmission answer{.reason = "the application is not running"};
  {
    const Lock lock{receivers_mutex_};
    const auto found = std::ranges::find(receivers_, order.application, &OpenReceiver::application);
    if (found != receivers_.end()) answer = found->receiver->admit(order, only_if_idle, progress_of(key));
  }
  const Lock lock{mutex_};
  if (answer.result != WorkAdmission::Result::accepted) accepted_.erase(key);
  if (const auto found = accepted_.find(key); found != accepted_.end()) found->second.release = answer.release;
  return protocol::encode(answer);
}

WorkProgress WorkExchange::progress_of(const Key& key) {
  const auto may_start = [this, key] {
    try {
      const NatsReply reply = cluster_->link().request(message_to(key.first, MessageKind::start, key.second),
                                                       cluster_->settings().member_timeout);
      return reply.is_answer() && protocol::decode_permission(reply.message.data);
    } catch (const std::exception&) {
      return false;
    }
  };
  // The outcome is sent only after the work has left its work manager, so that the sender's next order finds room.
  return {may_start, [](const WorkOutcome& /*outcome*/) {},
          [this, key](const WorkOutcome& outcome) { cluster_->publish_later(record_outcome(key, outcome)); }};
}

NatsMessage WorkExchange::record_outcome(const Key& key, const WorkOutcome& outcome) {
  NatsMessage message = message_to(key.first, MessageKind::outcome, key.second, protocol::encode(outcome));
  try {
    cluster_->link().check_size(message);
  } catch (const MessagingError& error) {
    const WorkOutcome too_large{WorkOutcome::End::failed, fmt::format("the result cannot be sent: {}", error.what())};
    message = message_to(key.first, MessageKind::outcome, key.second, protocol::encode(too_large));
  }
  const Lock lock{mutex_};
  accepted_[key] = {Clock::now(), nullptr, message};
  return message;
}

void WorkExchange::release_accepted(const Key& key, bool forget) {
  std::function<void()> release;
  {
    const Lock lock{mutex_};
    const auto found = accepted_.find(key);
    if (found == accepted_.end()) return;
    if (!found->second.outcome) release = found->second.release;
    if (forget) accepted_.erase(found);
  }
  if (release) release();
}

void WorkExchange::on_heartbeat() {
  std::set<std::string> present;
  for (const Member& member : cluster_->members()) present.insert(member.process);
  std::vector<std::uint64_t> lost;
  std::vector<Key> orphans;
  std::vector<NatsMessage> repeats;
  {
    const Lock lock{mutex_};
    for (const auto& [work_id, each] : sent_) {
      if (!present.contains(each.process)) lost.push_back(work_id);
      if (each.released) repeats.push_back(message_to(each.process, MessageKind::release, work_id));
    }
    for (const auto& [key, each] : accepted_) {
      // An order may arrive before its sender's first heartbeat.
      const bool is_old = Clock::now() - each.since > cluster_->settings().member_timeout;
      if (!present.contains(key.first)) {
        if (is_old && !each.outcome) orphans.push_back(key);
      } else if (each.outcome) {
        repeats.push_back(*each.outcome);
      }
    }
    // Keep an outcome for a long time. A sender that this member cannot hear may still hear this member, and be
    // waiting.
    std::erase_if(accepted_, [&](const auto& each) {
      return each.second.outcome && !present.contains(each.first.first) &&
             Clock::now() - each.second.since > 10 * cluster_->settings().member_timeout;
    });
  }
  for (const std::uint64_t work_id : lost) end(work_id, {WorkOutcome::End::rejected, "the member no longer answers"});
  for (const Key& key : orphans) release_accepted(key, true);
  for (const NatsMessage& message : repeats) cluster_->link().publish(message);
}

}  // namespace reeve::resources
