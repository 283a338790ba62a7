#include "server/resources/cluster/nats_link.hpp"

#include <algorithm>
#include <optional>
#include <random>
#include <stdexcept>
#include <utility>

#include "server/resources/cluster/connect_watchdog.hpp"
#include "server/resources/cluster/nats_library.hpp"
#include "server/resources/cluster/tls_io_thread.hpp"

namespace reeve::resources {
namespace {

constexpr std::chrono::milliseconds pause_between_connects{250};
constexpr std::chrono::seconds wait_for_first_connect{3};
/// A little longer than the library's own timeout, which gives the better error where it works.
constexpr Duration connect_timeout = nats_io_timeout + std::chrono::milliseconds{250};
constexpr Duration longest_silence = (nats_unanswered_pings + 1) * nats_ping_interval;

}  // namespace

struct NatsLink::Connection {
  void close() {
    if (tls_io) tls_io->stop();
    natsConnection_Close(handle.get());
  }

  /// When to give up on a server that sends nothing more. Without TLS the library does that itself.
  TimePoint deadline() const { return tls_io ? tls_io->last_read() + longest_silence : never; }

  std::optional<TlsIoThread> tls_io;
  OwnedNatsConnection handle;
  std::vector<OwnedNatsSubscription> subscriptions;
  LinkStatus status;
};

/// The callbacks that the library's thread for one subject calls. They lock the link's mutex, which synchronises that
/// thread with the link's own.
struct NatsLink::SubjectListener {
  NatsLink& link;
  const std::string& subject;
  const Handler& handler;

  static void on_message(natsConnection* /*connection*/, natsSubscription* /*subscription*/, natsMsg* received,
                         void* closure) noexcept {
    const SubjectListener& listener = *static_cast<SubjectListener*>(closure);
    const NatsMessage message = from_library(received);
    try {
      if (listener.link.status().connected) listener.handler(message);
    } catch (const std::exception& error) {
      listener.link.log_.warn("a message on {} was dropped: {}", listener.subject, error.what());
    }
  }

  /// A subscription ends only with its connection.
  static void on_end(void* closure) noexcept {
    NatsLink& link = static_cast<SubjectListener*>(closure)->link;
    const Lock lock{link.mutex_};
    --link.active_listeners_;
    link.lost_ = true;
    link.changed_.notify_all();
  }
};

NatsLink::NatsLink(NatsSettings settings, std::string client_name, std::map<std::string, Handler> subjects,
                   std::function<void()> on_connect, Logger log)
    : settings_(std::move(settings)),
      client_name_(std::move(client_name)),
      subjects_(std::move(subjects)),
      on_connect_(std::move(on_connect)),
      log_(std::move(log)) {
  if (settings_.urls.empty()) throw std::invalid_argument{"a cluster needs the URL of a NATS server"};
}

NatsLink::~NatsLink() {
  {
    const Lock lock{mutex_};
    stopping_ = true;
    changed_.notify_all();
  }
  thread_.join();
}

void NatsLink::start() {
  thread_ = ThreadFactory{{.group = "nats", .name_pattern = "nats-link"}}.start([this] { keep_connected(); });
  const TimePoint deadline = Clock::now() + wait_for_first_connect;
  const Lock lock{mutex_};
  while (!tried_ && changed_.wait(mutex_, deadline)) continue;
}

std::shared_ptr<NatsLink::Connection> NatsLink::connect(const std::string& url,
                                                        std::vector<SubjectListener>& listeners) {
  auto made = std::make_shared<Connection>();
  const OwnedNatsOptions options = nats_options(settings_, url, client_name_);
  if (settings_.tls) require_nats(made->tls_io.emplace().install(options.get()));
  natsConnection* handle = nullptr;
  {
    const ConnectWatchdog watchdog{url, connect_timeout};
    const natsStatus status = natsConnection_Connect(&handle, options.get());
    made->handle.reset(handle);
    if (watchdog.has_timed_out())
      throw std::runtime_error{url + " stopped answering while the connection was being made"};
    require_nats(status);
  }
  for (SubjectListener& listener : listeners) {
    natsSubscription* subscription = nullptr;
    require_nats(natsConnection_Subscribe(&subscription, handle, listener.subject.c_str(), SubjectListener::on_message,
                                          &listener));
    made->subscriptions.emplace_back(subscription);
    // No reply may be dropped. The threads that wait for them bound their number.
    if (listener.subject == pending_.wildcard()) require_nats(natsSubscription_SetPendingLimits(subscription, -1, -1));
    // Counted first, since the subscription may end at once.
    {
      const Lock lock{mutex_};
      ++active_listeners_;
    }
    const natsStatus watched = natsSubscription_SetOnCompleteCB(subscription, SubjectListener::on_end, &listener);
    if (watched != NATS_OK) SubjectListener::on_end(&listener);
    require_nats(watched);
  }
  made->status = {true, url, "", static_cast<std::uint64_t>(natsConnection_GetMaxPayload(handle))};
  if (made->tls_io) made->tls_io->start(handle);
  return made;
}

void NatsLink::keep_connected() {
  std::vector<SubjectListener> listeners;
  listeners.reserve(subjects_.size() + 1);
  const std::string inbox = pending_.wildcard();
  const Handler on_reply = [this](const NatsMessage& reply) { receive_reply(reply); };
  listeners.push_back({*this, inbox, on_reply});
  for (const auto& [subject, handler] : subjects_) listeners.push_back({*this, subject, handler});

  // Members start with different servers, to spread the load.
  std::vector<std::string> urls = settings_.urls;
  std::ranges::shuffle(urls, std::minstd_rand{std::random_device{}()});
  std::map<std::string, std::string> logged;
  for (std::size_t attempt = 1;; ++attempt) {
    const std::string& url = urls[attempt % urls.size()];
    const bool ends_round = attempt % urls.size() == 0;
    std::shared_ptr<Connection> made;
    std::string reason;
    try {
      made = connect(url, listeners);
      reason = fmt::format("the connection to {} was lost", made->status.url);
    } catch (const std::exception& error) {
      reason = error.what();
    }
    if (made) {
      log_.info("connected to NATS at {}", made->status.url);
      {
        const Lock lock{mutex_};
        connection_ = made;
        status_ = made->status;
        tried_ = true;
        changed_.notify_all();
      }
      on_connect_();
    }
    {
      const Lock lock{mutex_};
      while (made && !lost_ && !stopping_ && Clock::now() < made->deadline()) changed_.wait(mutex_, made->deadline());
      connection_.reset();
      status_ = {.reason = reason, .max_payload = status_.max_payload};
      tried_ = tried_ || ends_round;
      changed_.notify_all();
    }
    if (made) made->close();
    pending_.cancel_all();
    {
      const Lock lock{mutex_};
      while (active_listeners_ != 0) changed_.wait(mutex_);
      lost_ = false;
      if (stopping_) return;
    }
    if (std::exchange(logged[url], reason) != reason || made)
      log_.warn("not connected to NATS, and trying again: {}", reason);

    const TimePoint next = Clock::now() + (made || !ends_round ? pause_between_connects / 25 : pause_between_connects);
    const Lock lock{mutex_};
    while (!stopping_ && changed_.wait(mutex_, next)) continue;
    if (stopping_) return;
  }
}

LinkStatus NatsLink::status() const {
  const Lock lock{mutex_};
  return status_;
}

std::shared_ptr<NatsLink::Connection> NatsLink::connection() const {
  const Lock lock{mutex_};
  return connection_;
}

MessagingError NatsLink::unavailable() const {
  const LinkStatus now = status();
  return {MessagingError::Cause::unavailable,
          "the cluster's broker is unavailable: " + (now.connected ? "the connection was lost" : now.reason)};
}

void NatsLink::check_size(const NatsMessage& message) const {
  std::uint64_t size = message.data.size();
  if (!message.headers.empty()) size += std::string_view{"NATS/1.0\r\n\r\n"}.size();
  for (const auto& [name, value] : message.headers)
    size += name.size() + value.size() + std::string_view{": \r\n"}.size();
  const std::uint64_t most = status().max_payload;
  if (most == 0 || size <= most) return;
  throw MessagingError{MessagingError::Cause::too_large,
                       fmt::format("{} bytes, with headers, are more than the broker's max_payload of {}", size, most)};
}

bool NatsLink::publish(const NatsMessage& message) const {
  const auto open = connection();
  return open && natsConnection_PublishMsg(open->handle.get(), to_library(message).get()) == NATS_OK;
}

NatsReply NatsLink::request(const NatsMessage& message, Duration timeout) const {
  return std::move(request_all(std::span{&message, 1}, timeout).front());
}

std::vector<NatsReply> NatsLink::request_all(std::span<const NatsMessage> messages, Duration timeout) const {
  const auto open = connection();
  if (!open) throw unavailable();
  for (const NatsMessage& message : messages) check_size(message);
  PendingRequests::Batch batch{pending_, messages};
  std::size_t sent = 0;
  for (; sent < messages.size(); ++sent) {
    const OwnedNatsMessage message = to_library(messages[sent], batch.reply_subject(sent).c_str());
    if (natsConnection_PublishMsg(open->handle.get(), message.get()) != NATS_OK) break;
  }
  return batch.wait(sent, timeout);
}

void NatsLink::receive_reply(const NatsMessage& reply) const {
  // A message whose pull has timed out is given back, so that it need not wait out the acknowledgement wait.
  if (!pending_.deliver(reply) && read_ack_subject(reply.reply)) publish({reply.reply, "-NAK"});
}

}  // namespace reeve::resources
