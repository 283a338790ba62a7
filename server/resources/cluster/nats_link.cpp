#include "server/resources/cluster/nats_link.hpp"

#include <nats/nats.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "server/support/files.hpp"
#include "server/support/random.hpp"

namespace reeve::resources {

template <auto destroy>
struct NatsDeleter {
  void operator()(auto* object) const { destroy(object); }
};
using OwnedNatsSubscription = std::unique_ptr<natsSubscription, NatsDeleter<natsSubscription_Destroy>>;

namespace {

constexpr std::int64_t nats_io_timeout_ms = 2000;
constexpr std::int64_t nats_ping_interval_ms = 2000;
constexpr int nats_unanswered_pings = 2;
constexpr std::chrono::milliseconds pause_between_connects{250};
constexpr std::chrono::seconds wait_for_first_connect{3};

using OwnedNatsOptions = std::unique_ptr<natsOptions, NatsDeleter<natsOptions_Destroy>>;
using OwnedNatsMessage = std::unique_ptr<natsMsg, NatsDeleter<natsMsg_Destroy>>;

void require_nats(natsStatus status) {
  if (status == NATS_OK) return;
  natsStatus last = NATS_OK;
  const char* detail = nats_GetLastError(&last);
  std::string_view text = last == status && detail != nullptr ? detail : natsStatus_GetText(status);
  // The library's text starts with a file and line of its own source.
  if (const auto end = text.find("): "); text.starts_with('(') && end != std::string_view::npos) {
    text.remove_prefix(end + 3);
  }
  throw std::runtime_error{std::string{text}};
}

void set_nats_identity(natsOptions* options, const NatsSettings& settings) {
  if (!settings.user.empty()) {
    std::string password = settings.password;
    if (!settings.password_file.empty()) {
      password = read_file(settings.password_file);
      while (password.ends_with('\n') || password.ends_with('\r')) password.pop_back();
    }
    require_nats(natsOptions_SetUserInfo(options, settings.user.c_str(), password.c_str()));
  }
  if (!settings.credentials_file.empty()) {
    require_nats(natsOptions_SetUserCredentialsFromFiles(options, settings.credentials_file.c_str(), nullptr));
  }
  if (settings.tls) require_nats(natsOptions_SetSecure(options, true));
  if (!settings.ca_file.empty()) require_nats(natsOptions_LoadCATrustedCertificates(options, settings.ca_file.c_str()));
  if (!settings.certificate_file.empty()) {
    require_nats(
        natsOptions_LoadCertificatesChain(options, settings.certificate_file.c_str(), settings.key_file.c_str()));
  }
}

OwnedNatsOptions nats_options(const NatsSettings& settings, const std::string& client_name) {
  natsOptions* options = nullptr;
  require_nats(natsOptions_Create(&options));
  OwnedNatsOptions owned{options};
  std::vector<const char*> urls(settings.urls.size());
  std::ranges::transform(settings.urls, urls.begin(), [](const std::string& url) { return url.c_str(); });
  require_nats(natsOptions_SetServers(options, urls.data(), static_cast<int>(urls.size())));
  require_nats(natsOptions_SetIgnoreDiscoveredServers(options, true));
  require_nats(natsOptions_SetName(options, client_name.c_str()));
  require_nats(natsOptions_SetAllowReconnect(options, false));
  require_nats(natsOptions_SetTimeout(options, nats_io_timeout_ms));
  require_nats(natsOptions_SetWriteDeadline(options, nats_io_timeout_ms));
  require_nats(natsOptions_SetPingInterval(options, nats_ping_interval_ms));
  require_nats(natsOptions_SetMaxPingsOut(options, nats_unanswered_pings));
  require_nats(natsOptions_SetSendAsap(options, true));
  require_nats(natsOptions_SetNoEcho(options, true));
  // A pulled message keeps its own subject, so each request needs a subscription of its own to be matched with it.
  require_nats(natsOptions_UseOldRequestStyle(options, true));
  set_nats_identity(options, settings);
  return owned;
}

OwnedNatsMessage to_library(const NatsMessage& message, const char* reply = nullptr) {
  natsMsg* made = nullptr;
  require_nats(natsMsg_Create(&made, message.subject.c_str(), reply, message.data.data(),
                              static_cast<int>(message.data.size())));
  OwnedNatsMessage owned{made};
  for (const auto& [name, value] : message.headers) require_nats(natsMsgHeader_Set(made, name.c_str(), value.c_str()));
  return owned;
}

NatsMessage from_library(natsMsg* received) {
  const OwnedNatsMessage owned{received};
  NatsMessage message{.subject = natsMsg_GetSubject(received)};
  if (const int size = natsMsg_GetDataLength(received); size > 0) message.data.assign(natsMsg_GetData(received), size);
  if (const char* reply = natsMsg_GetReply(received)) message.reply = reply;
  const char** names = nullptr;
  int count = 0;
  if (natsMsgHeader_Keys(received, &names, &count) != NATS_OK) return message;
  for (const char* name : std::span{names, static_cast<std::size_t>(count)}) {
    const char* value = nullptr;
    if (natsMsgHeader_Get(received, name, &value) == NATS_OK && value != nullptr) message.headers.emplace(name, value);
  }
  std::free(static_cast<void*>(names));
  return message;
}

std::int64_t nats_timeout(Duration span) { return std::chrono::ceil<std::chrono::milliseconds>(span).count(); }

}  // namespace

struct NatsLink::Connection {
  std::unique_ptr<natsConnection, NatsDeleter<natsConnection_Destroy>> handle;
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

std::shared_ptr<NatsLink::Connection> NatsLink::connect(std::vector<SubjectListener>& listeners) {
  auto made = std::make_shared<Connection>();
  natsConnection* handle = nullptr;
  require_nats(natsConnection_Connect(&handle, nats_options(settings_, client_name_).get()));
  made->handle.reset(handle);
  for (SubjectListener& listener : listeners) {
    natsSubscription* subscription = nullptr;
    require_nats(natsConnection_Subscribe(&subscription, handle, listener.subject.c_str(), SubjectListener::on_message,
                                          &listener));
    made->subscriptions.emplace_back(subscription);
    // Counted first, since the subscription may end at once.
    {
      const Lock lock{mutex_};
      ++active_listeners_;
    }
    const natsStatus watched = natsSubscription_SetOnCompleteCB(subscription, SubjectListener::on_end, &listener);
    if (watched != NATS_OK) SubjectListener::on_end(&listener);
    require_nats(watched);
  }
  std::array<char, 512> url{};
  require_nats(natsConnection_GetConnectedUrl(handle, url.data(), url.size()));
  made->status = {true, url.data(), "", static_cast<std::uint64_t>(natsConnection_GetMaxPayload(handle))};
  return made;
}

void NatsLink::keep_connected() {
  std::vector<SubjectListener> listeners;
  listeners.reserve(subjects_.size());
  for (const auto& [subject, handler] : subjects_) listeners.push_back({*this, subject, handler});

  for (std::string logged;;) {
    std::shared_ptr<Connection> made;
    std::string reason;
    try {
      made = connect(listeners);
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
      while (made && !lost_ && !stopping_) changed_.wait(mutex_);
      connection_.reset();
      status_ = {.reason = reason, .max_payload = status_.max_payload};
      tried_ = true;
      changed_.notify_all();
    }
    if (made) natsConnection_Close(made->handle.get());
    {
      const Lock lock{mutex_};
      while (active_listeners_ != 0) changed_.wait(mutex_);
      lost_ = false;
      if (stopping_) return;
    }
    if (made || reason != logged) log_.warn("not connected to NATS, and trying again: {}", reason);
    logged = reason;

    const TimePoint next = Clock::now() + (made ? pause_between_connects / 25 : pause_between_connects);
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
  const auto open = connection();
  if (!open) throw unavailable();
  check_size(message);
  natsMsg* answer = nullptr;
  const natsStatus status =
      natsConnection_RequestMsg(&answer, open->handle.get(), to_library(message).get(), nats_timeout(timeout));
  if (status == NATS_OK) return {NatsReply::Kind::answer, from_library(answer)};
  return {status == NATS_NO_RESPONDERS ? NatsReply::Kind::nobody_listens : NatsReply::Kind::silence};
}

std::vector<NatsReply> NatsLink::request_all(std::span<const NatsMessage> messages, Duration timeout) const {
  const auto open = connection();
  const std::string inbox = "_INBOX." + random_hex(12) + ".";
  natsSubscription* subscription = nullptr;
  if (!open || natsConnection_SubscribeSync(&subscription, open->handle.get(), (inbox + "*").c_str()) != NATS_OK) {
    throw unavailable();
  }
  const OwnedNatsSubscription owned{subscription};
  std::size_t sent = 0;
  for (; sent < messages.size(); ++sent) {
    const OwnedNatsMessage message = to_library(messages[sent], (inbox + std::to_string(sent)).c_str());
    if (natsConnection_PublishMsg(open->handle.get(), message.get()) != NATS_OK) break;
  }

  std::vector<NatsReply> replies(messages.size());
  std::size_t heard = 0;
  for (; heard < sent; ++heard) {
    natsMsg* answer = nullptr;
    const natsStatus status = natsSubscription_NextMsg(&answer, subscription, nats_timeout(timeout));
    if (status == NATS_NO_RESPONDERS) continue;  // the library does not say for which
    if (status != NATS_OK) break;
    NatsMessage message = from_library(answer);
    const std::string_view number = std::string_view{message.subject}.substr(message.subject.rfind('.') + 1);
    std::size_t index = replies.size();
    std::from_chars(number.data(), number.data() + number.size(), index);
    if (index < replies.size()) replies[index] = {NatsReply::Kind::answer, std::move(message)};
  }
  for (NatsReply& reply : replies) {
    if (heard == replies.size() && !reply.is_answer()) reply.kind = NatsReply::Kind::nobody_listens;
  }
  return replies;
}

}  // namespace reeve::resources
