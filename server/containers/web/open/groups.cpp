#include "server/containers/web/open/groups.hpp"

#include <utility>

#include <fmt/format.h>

#include "server/http/websocket.hpp"
#include "server/resources/cluster/cluster.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::containers {
namespace {

constexpr std::size_t longest_group_name = 256;
constexpr std::size_t most_groups_of_a_connection = 32;
constexpr std::size_t largest_pushed_message = std::size_t{16} << 20U;
/// With its envelope, it fits into a message of a NATS server that has the default settings.
constexpr std::size_t largest_broadcast = std::size_t{512} << 10U;
constexpr std::size_t most_received_bytes = std::size_t{16} << 20U;

std::string_view checked_group_name(std::string_view group) {
  if (group.size() <= longest_group_name) return group;
  throw Failure{REEVE_FAILED, fmt::format("a group's name has at most {} bytes", longest_group_name)};
}

/// RFC 6455, section 7.4, and the codes up to 1014 that have been registered since.
bool may_send_close_code(std::uint64_t code) {
  return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) || (code >= 3000 && code <= 4999);
}

}  // namespace

void Groups::add(const ConnectionRef& connection) {
  const Lock lock{mutex_};
  groups_of_.try_emplace(connection);
}

void Groups::remove(const ConnectionRef& connection) {
  const Lock lock{mutex_};
  const auto entry = groups_of_.extract(connection);
  if (!entry) return;
  for (const std::string& group : entry.mapped()) leave_locked(connection, group);
}

void Groups::join(const ConnectionRef& connection, std::string_view group) {
  const Lock lock{mutex_};
  const auto found = groups_of_.find(connection);
  if (found == groups_of_.end() || found->second.contains(checked_group_name(group))) return;
  if (found->second.size() == most_groups_of_a_connection) {
    throw Failure{REEVE_FAILED, fmt::format("a connection joins at most {} groups", most_groups_of_a_connection)};
  }
  found->second.emplace(group);
  members_of_[std::string{group}].insert(connection);
}

void Groups::leave(const ConnectionRef& connection, std::string_view group) {
  const Lock lock{mutex_};
  const auto found = groups_of_.find(connection);
  if (found != groups_of_.end() && found->second.erase(std::string{group}) > 0) leave_locked(connection, group);
}

void Groups::leave_locked(const ConnectionRef& connection, std::string_view group) {
  const auto members = members_of_.find(group);
  members->second.erase(connection);
  if (members->second.empty()) members_of_.erase(members);
}

bool Groups::is_in_a_group(const ConnectionRef& connection) const {
  const Lock lock{mutex_};
  const auto found = groups_of_.find(connection);
  return found != groups_of_.end() && !found->second.empty();
}

std::shared_ptr<http::Accounts> Groups::accounts() const {
  const Lock lock{mutex_};
  return accounts_;
}

void Groups::broadcast(wire::Reader fields) {
  const std::string_view group = checked_group_name(fields.next<wire::Text>());
  const PushedMessage message = PushedMessage::read(fields, largest_broadcast);
  if (cluster_ != nullptr) {
    const std::string packed = wire::pack(group, message.data, message.event_name, message.event_id.has_value(),
                                          message.event_id.value_or(""));
    cluster_->link().publish(
        cluster_->message_to(resources::ClusterService::broadcasts, "", wire::pack(application_, packed)));
  }
  deliver(group, message);
}

void Groups::deliver(std::string_view group, const PushedMessage& message) {
  std::vector<ConnectionRef> members;
  {
    const Lock lock{mutex_};
    const auto found = members_of_.find(group);
    if (found == members_of_.end()) return;
    members.assign(found->second.begin(), found->second.end());
  }
  const std::string event = message.as_event();
  for (const ConnectionRef& member : members) member->push(message, event);
}

/// All applications share the thread that calls this, so the message is delivered by a task of this one.
void Groups::receive_from_cluster(std::string_view fields) {
  std::shared_ptr<threads::Executor> executor;
  Logger log;
  {
    const Lock lock{mutex_};
    if (!notices_ || !members_of_.contains(wire::Reader{fields}.next<wire::Text>())) return;
    log = log_;
    if (received_bytes_ + fields.size() <= most_received_bytes) {
      received_bytes_ += fields.size();
      received_.emplace_back(fields);
      if (received_.size() > 1) return;
      executor = notices_;
    }
  }
  if (executor) {
    threads::submit_function(executor, log, "delivering broadcasts",
                             [self = shared_from_this()] { self->deliver_received(); });
  } else if (overflow_warnings_.allows(Clock::now())) {
    log.warn("other members broadcast faster than this one can deliver, so some broadcasts are dropped");
  }
}

/// Each task delivers one, so that the scheduler can run other work between them.
void Groups::deliver_received() {
  std::string_view first;
  {
    const Lock lock{mutex_};
    first = received_.front();
  }
  try {
    wire::Reader fields{first};
    const auto group = fields.next<wire::Text>();
    deliver(group, PushedMessage::read(fields, largest_broadcast));
  } catch (const std::exception&) {
    // The sender has made the same checks, so only a message that no member sent can fail them.
  }
  std::shared_ptr<threads::Executor> executor;
  {
    const Lock lock{mutex_};
    received_bytes_ -= first.size();
    received_.pop_front();
    if (!notices_) {
      received_.clear();
      received_bytes_ = 0;
    }
    if (received_.empty()) return;
    executor = notices_;
  }
  threads::submit_function(executor, {}, "delivering broadcasts",
                           [self = shared_from_this()] { self->deliver_received(); });
}

void Groups::set_serving_version(const ApplicationContext* version) {
  const std::shared_ptr<http::Accounts> accounts = version != nullptr ? version->http_accounts : nullptr;
  std::shared_ptr<threads::Executor> notices = version != nullptr ? version->notices : nullptr;
  std::shared_ptr<http::Accounts> earlier_accounts;
  std::vector<ConnectionRef> connections;
  {
    const Lock lock{mutex_};
    if (accounts == accounts_) return;
    earlier_accounts = std::exchange(accounts_, accounts);
    notices_.swap(notices);
    if (version != nullptr) log_ = version->log;
    connections.reserve(groups_of_.size());
    for (const auto& [connection, groups] : groups_of_) connections.push_back(connection);
  }
  for (const ConnectionRef& connection : connections) connection->move_to_accounts(accounts);
}

GroupTable::GroupTable(resources::Cluster* cluster) : cluster_(cluster) {
  if (cluster_ == nullptr) return;
  const auto receive = [this](const std::string& from, std::string_view payload) {
    const auto [application, fields] = wire::Reader{payload}.read<wire::Text, wire::Text>();
    if (const auto groups = find(application); groups && from != cluster_->process())
      groups->receive_from_cluster(fields);
    return std::string{};
  };
  cluster_->add_handler(resources::ClusterService::broadcasts, {receive, [] {}});
}

GroupTable::~GroupTable() {
  if (cluster_ != nullptr) cluster_->remove_handler(resources::ClusterService::broadcasts);
}

std::shared_ptr<Groups> GroupTable::of(const std::string& application) {
  const Lock lock{mutex_};
  std::shared_ptr<Groups> groups = groups_[application].lock();
  if (!groups) groups_[application] = groups = std::make_shared<Groups>(application, cluster_);
  return groups;
}

std::shared_ptr<Groups> GroupTable::find(std::string_view application) const {
  const Lock lock{mutex_};
  const auto found = groups_.find(application);
  return found != groups_.end() ? found->second.lock() : nullptr;
}

void GroupTable::set_serving_version(const std::string& application, const ApplicationContext* version) {
  if (const auto groups = find(application)) groups->set_serving_version(version);
}

bool ConnectionHandle::receive(Call& call) {
  constexpr std::size_t longest_close_reason = 123;
  if (call.operation == REEVE_PUSH) {
    call.reply(connection_->push(PushedMessage::read(call.message, largest_pushed_message), {}));
  } else if (call.operation == REEVE_IS_CANCELLED) {
    call.reply(!connection_->is_open());
  } else if (call.operation == REEVE_JOIN) {
    const auto [group, joins] = call.message.read<wire::Text, bool>();
    joins ? groups_->join(connection_, group) : groups_->leave(connection_, group);
  } else if (call.operation == REEVE_CLOSE) {
    const auto [code, reason] = call.message.read<std::uint64_t, wire::Text>();
    if (!may_send_close_code(code) || reason.size() > longest_close_reason || !http::is_utf8(reason)) {
      throw Failure{
          REEVE_FAILED,
          "a WebSocket is closed with 1000 to 1003, 1007 to 1014 or 3000 to 4999, and at most 123 bytes of UTF-8"};
    }
    connection_->close(static_cast<std::uint16_t>(code), reason);
  } else {
    return false;
  }
  return true;
}

}  // namespace reeve::containers
