#include "server/resources/cluster/cluster.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "server/support/random.hpp"

namespace reeve::resources {

std::string nats_token(std::string_view name) {
  std::string token;
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, which is the same on every member
  for (const char each : name) {
    const auto byte = static_cast<unsigned char>(each);
    hash = (hash ^ byte) * 0x100000001b3;
    const bool plain = (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z') || (each >= '0' && each <= '9') ||
                       each == '-' || each == '_';
    token += plain ? std::string(1, each) : fmt::format("={:02X}", byte);
  }
  // A stream's name has two tokens, and NATS uses it as a folder's name, so a token must be short.
  constexpr std::size_t longest = 100;
  return token.size() <= longest ? token : fmt::format("{}=={:016X}", token.substr(0, longest - 18), hash);
}

Cluster::Cluster(ClusterSettings settings, Logger log)
    : settings_(std::move(settings)),
      process_(random_hex(8)),
      log_(std::move(log)),
      link_(
          settings_.nats, fmt::format("reeve {} {}", nats_token(settings_.server), process_),
          {{subject("members"), [this](const NatsMessage& message) { receive(message); }},
           {subject("broadcasts"), [this](const NatsMessage& message) { receive(message); }},
           {subject("member." + process_), [this](const NatsMessage& message) { receive(message); }}},
          [this] {
            const Lock lock{mutex_};
            request_heartbeat();
          },
          log_) {
  link_.start();
  thread_ = ThreadFactory{{.group = "nats", .name_pattern = "nats-heartbeat"}}.start([this] { send_heartbeats(); });
}

Cluster::~Cluster() {
  {
    const Lock lock{mutex_};
    stopping_ = true;
    changed_.notify_all();
  }
  thread_.join();
}

std::string Cluster::subject(std::string_view rest) const {
  return fmt::format("reeve.{}.{}", nats_token(settings_.name), rest);
}

void Cluster::add_handler(ClusterService service, Handler handler) {
  const Lock lock{mutex_};
  handlers_.emplace(service, HandlerEntry{std::move(handler)});
}

void Cluster::remove_handler(ClusterService service) {
  const Lock lock{mutex_};
  HandlerEntry& entry = handlers_.at(service);
  entry.open = false;
  while (entry.calls != 0) changed_.wait(mutex_);
  handlers_.erase(service);
}

void Cluster::call_handler(ClusterService service, const std::function<void(const Handler&)>& call) {
  HandlerEntry* entry = nullptr;
  {
    const Lock lock{mutex_};
    const auto found = handlers_.find(service);
    if (found == handlers_.end() || !found->second.open) return;
    entry = &found->second;
    ++entry->calls;
  }
  try {
    call(entry->handler);
  } catch (const std::exception& error) {
    log_.warn("a message between members was dropped: {}", error.what());
  }
  const Lock lock{mutex_};
  if (--entry->calls == 0 && !entry->open) changed_.notify_all();
}

void Cluster::offer(const std::string& what) {
  const Lock lock{mutex_};
  offers_.insert(what);
  request_heartbeat();
}

void Cluster::withdraw(const std::string& what) {
  const Lock lock{mutex_};
  offers_.extract(what);
  request_heartbeat();
}

void Cluster::request_heartbeat() {
  heartbeat_requested_ = true;
  changed_.notify_all();
}

std::vector<Member> Cluster::members() const {
  const Lock lock{mutex_};
  std::vector<Member> all{{process_, settings_.server, {offers_.begin(), offers_.end()}, Clock::now()}};
  for (const auto& [process, member] : others_) all.push_back(member);
  std::ranges::sort(all, {}, [](const Member& member) { return std::tie(member.server, member.process); });
  return all;
}

NatsMessage Cluster::message_to(ClusterService service, std::string_view to, std::string_view text) const {
  // Each subject has a thread of its own, so a flood of broadcasts does not delay the heartbeats.
  const char* to_all = service == ClusterService::broadcasts ? "broadcasts" : "members";
  return {subject(to.empty() ? to_all : "member." + nats_token(to)),
          protocol::encode(protocol::Envelope{service, process_, text})};
}

void Cluster::publish_later(NatsMessage message) {
  const Lock lock{mutex_};
  outbox_.push_back(std::move(message));
  changed_.notify_all();
}

void Cluster::receive(const NatsMessage& message) {
  const protocol::Envelope envelope = protocol::decode_envelope(message.data);
  const std::string from{envelope.from};
  if (from.empty()) throw std::runtime_error{"it is not from a member"};
  if (envelope.service == ClusterService::members) return receive_heartbeat(from, envelope.payload);
  call_handler(envelope.service, [&](const Handler& handler) {
    std::string answer = handler.receive(from, envelope.payload);
    if (!message.reply.empty()) link_.publish({message.reply, std::move(answer)});
  });
}

void Cluster::receive_heartbeat(const std::string& process, std::string_view text) {
  const auto [server, offers] = protocol::decode_heartbeat(text);
  {
    const Lock lock{mutex_};
    if (!others_.insert_or_assign(process, Member{process, server, offers, Clock::now()}).second) return;
    request_heartbeat();  // so that the new member learns of this one at once
  }
  log_.info("member {} (process {}) answers", server, process);
  if (server == settings_.server) log_.warn("another process of the cluster also runs as the server {}", server);
}

void Cluster::remove_silent_members() {
  std::vector<Member> gone;
  {
    const Lock lock{mutex_};
    for (const auto& [process, member] : others_) {
      if (Clock::now() - member.heard > settings_.member_timeout) gone.push_back(member);
    }
    for (const Member& member : gone) others_.erase(member.process);
  }
  for (const Member& member : gone)
    log_.warn("member {} (process {}) no longer answers", member.server, member.process);
}

void Cluster::send_heartbeats() {
  const Duration period = std::min<Duration>(std::min(settings_.member_timeout, settings_.acknowledgement_wait) / 5,
                                             std::chrono::seconds{1});
  for (TimePoint next = Clock::now();;) {
    std::vector<NatsMessage> messages;
    bool is_due = false;
    {
      const Lock lock{mutex_};
      while (!stopping_ && !heartbeat_requested_ && outbox_.empty() && changed_.wait(mutex_, next)) continue;
      if (stopping_) return;
      is_due = Clock::now() >= next;
      messages.swap(outbox_);
      if (std::exchange(heartbeat_requested_, false) || is_due) {
        const protocol::Heartbeat heartbeat{settings_.server, {offers_.begin(), offers_.end()}};
        // It goes first, so that many large results of remote work cannot make this member seem silent.
        messages.insert(messages.begin(), message_to(ClusterService::members, "", protocol::encode(heartbeat)));
      }
    }
    for (const NatsMessage& each : messages) link_.publish(each);
    if (!is_due) continue;
    next = Clock::now() + period;
    remove_silent_members();
    for (const ClusterService service : {ClusterService::messaging, ClusterService::work})
      call_handler(service, [](const Handler& handler) { handler.on_heartbeat(); });
  }
}

}  // namespace reeve::resources
