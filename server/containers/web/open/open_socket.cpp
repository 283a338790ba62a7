#include "server/containers/web/open/open_socket.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/containers/boundary/module_transport.hpp"
#include "server/containers/web/open/groups.hpp"
#include "server/containers/web/open/socket_handshake.hpp"
#include "server/containers/web/web_request.hpp"
#include "server/io/alarm.hpp"

namespace reeve::containers {
namespace {

// Close codes of RFC 6455.
constexpr std::uint16_t going_away = 1001;
constexpr std::uint16_t internal_error = 1011;
constexpr std::uint16_t service_restart = 1012;

/// A message that its work manager refuses is offered again, after a pause that doubles between these bounds.
constexpr Duration shortest_retry = std::chrono::milliseconds{5};
constexpr Duration longest_retry = std::chrono::milliseconds{500};

/// It keeps its version loaded from the handshake until the module has been told of the close.
class OpenSocket final : public Continuation,
                         public OpenReply,
                         public OpenConnection,
                         public http::WebSocketListener,
                         public threads::Task,
                         public std::enable_shared_from_this<OpenSocket> {
 public:
  OpenSocket(WebRequest& request, ObjectRef object)
      : version_(request.module().context()),
        route_(*request.target().found_servlet()),
        description_("WEBSOCKET " + std::string{request.head().path}),
        groups_(version_.groups),
        pass_(version_.calls.enter()),
        object_(std::move(object)),
        retry_alarm_(version_.services.alarms, [this] { submit(); }) {
    // A socket may stay open for days, so its messages keep the handshake's ids for the log, but add no spans.
    CallContext context = CallContext::current();
    context.trace = {.id = context.trace.id, .span = context.trace.span};
    set_context(std::move(context));
    component = &route_;
    component_name = route_.descriptor.name;
    share_key = request.task().share_key;
    client_hash = request.task().client_hash;
  }

  // What the module and the groups call.

  bool push(const PushedMessage& message, std::string_view /*event*/) override {
    std::shared_ptr<http::WebSocket> socket;
    {
      const Lock lock{mutex_};
      if (closed_) return false;
      socket = socket_;
      if (!socket && early_bytes_ <= most_unsent_bytes) {
        early_messages_.push_back({std::string{message.data}, !message.is_binary});
        early_bytes_ += message.data.size() + sizeof(Message);
        return true;
      }
    }
    if (!socket) close(internal_error, "too much was sent before the handshake had ended");
    return socket && socket->send(message.data, !message.is_binary);
  }

  void close(std::uint16_t code, std::string_view reason) override {
    std::shared_ptr<http::WebSocket> socket;
    {
      const Lock lock{mutex_};
      if (closed_) return;
      closed_ = Close{code, std::string{reason}};
      socket = socket_;
    }
    if (socket) socket->close(code, reason);
    advance();
  }

  bool is_open() const override {
    const Lock lock{mutex_};
    return !closed_;
  }

  void move_to_accounts(const std::shared_ptr<http::Accounts>& accounts) override {
    if (!accounts) close_after_message({going_away, "the application is stopped"});
  }

  void version_ends(VersionEnd end) noexcept override {
    if (end == VersionEnd::crashed) {
      close(internal_error, "the application has crashed");
    } else if (end == VersionEnd::draining) {
      close_after_message({service_restart, "the application is being replaced"});
    } else {
      close(groups_->accounts() ? service_restart : going_away, "the application is stopped");
    }
  }

  // The end of the handshake.

  void take_over(std::shared_ptr<WebRequest> request) noexcept override {
    if (const std::string_view protocol = choose_protocol(*request); !protocol.empty()) {
      request->reply().headers.push_back({"Sec-WebSocket-Protocol", protocol});
    }
    const http::WebSocketLimits limits{
        .max_message_size = route_.descriptor.max_body.value_or(http::WebSocketLimits{}.max_message_size),
        .max_unsent = most_unsent_bytes,
        .ping_interval = request->module().reply_options().heartbeat};
    version_.open_replies.add(shared_from_this());
    start(request->finish_as_websocket(limits, shared_from_this()));
    advance();
  }

  void cancel() noexcept override {
    close(internal_error, {});
    release();
  }

  // What the HTTP layer calls.

  void message_received(std::string message, bool is_text) noexcept override {
    {
      const Lock lock{mutex_};
      if (closed_) return;
      received_ = Message{std::move(message), is_text};
    }
    advance();
  }

  void closed(std::uint16_t code, std::string_view reason) noexcept override {
    {
      const Lock lock{mutex_};
      if (!closed_) closed_ = Close{code, std::string{reason}};
    }
    advance();
  }

  // The task: a message, or else the close.

  void run() noexcept override {
    try {
      if (current_) {
        object_->call(REEVE_SOCKET_MESSAGE, current_->bytes, current_->is_text);
      } else {
        const Close last = final_close();
        std::exchange(object_, nullptr)->call(REEVE_SOCKET_CLOSED, last.code, last.reason);
      }
    } catch (const ProcessFailure&) {
      close(internal_error, "the application has crashed");
    } catch (const std::exception& error) {
      version_.log.error("{} failed in route '{}': {}", description_, route_.descriptor.name, error.what());
      close(internal_error, "the message could not be handled");
    }
  }

  void complete() noexcept override {
    const std::shared_ptr<OpenSocket> self = std::move(keep_alive_);
    retry_pause_ = shortest_retry;
    if (!std::exchange(current_, std::nullopt)) {
      release();
      return;
    }
    {
      const Lock lock{mutex_};
      is_busy_ = false;
    }
    advance();
  }

  void refuse(const threads::Refusal& refusal) noexcept override {
    if (refusal != threads::Refusal::stopped) {
      const Duration pause = std::exchange(retry_pause_, std::min(2 * retry_pause_, longest_retry));
      retry_alarm_.set(Clock::now() + pause);
      return;
    }
    const std::shared_ptr<OpenSocket> self = std::move(keep_alive_);
    version_ends(version_.state.has_crashed() ? VersionEnd::crashed : VersionEnd::forced);
    release();
  }

  std::string describe() const override { return description_; }

 private:
  struct Message {
    std::string bytes;
    bool is_text = false;
  };

  struct Close {
    std::uint16_t code = 0;
    std::string reason;
  };

  /// Sends what was pushed during the handshake, in order and before anything else.
  void start(const std::shared_ptr<http::WebSocket>& socket) EXCLUDES(mutex_) {
    std::optional<Close> early_close;
    for (;;) {
      std::vector<Message> messages;
      {
        const Lock lock{mutex_};
        if (early_messages_.empty()) {
          socket_ = socket;
          early_close = closed_;
          break;
        }
        messages.swap(early_messages_);
      }
      for (const Message& message : messages) socket->send(message.bytes, message.is_text);
    }
    if (early_close) socket->close(early_close->code, early_close->reason);
  }

  /// The first reason counts.
  void close_after_message(Close wanted) EXCLUDES(mutex_) {
    {
      const Lock lock{mutex_};
      if (!wanted_close_) wanted_close_ = std::move(wanted);
    }
    advance();
  }

  /// Takes the next step, unless a task is under way: runs a message, closes, tells of the close, or reads on.
  void advance() EXCLUDES(mutex_) {
    std::shared_ptr<http::WebSocket> socket;
    std::optional<Close> wanted;
    {
      const Lock lock{mutex_};
      if (!socket_ || is_busy_) return;
      is_busy_ = received_ || closed_;
      if (is_busy_) {
        current_ = std::exchange(received_, std::nullopt);
        keep_alive_ = shared_from_this();
      } else {
        socket = socket_;
        wanted = wanted_close_;
      }
    }
    if (!socket) {
      submit();
    } else if (wanted) {
      close(wanted->code, wanted->reason);
    } else {
      socket->resume();
    }
  }

  void submit() {
    if (const auto refusal = route_.binding->executor().submit(*this)) refuse(*refusal);
  }

  Close final_close() const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    return *closed_;
  }

  /// The module may keep its handle for long, so the socket is let go here, and its file descriptor with it.
  void release() EXCLUDES(mutex_) {
    std::shared_ptr<http::WebSocket> socket;  // destroyed outside the lock
    {
      const Lock lock{mutex_};
      socket.swap(socket_);
    }
    groups_->remove(shared_from_this());
    object_.reset();
    pass_.reset();
  }

  // These two are valid until release().
  ApplicationContext& version_;
  const Servlet& route_;
  const std::string description_;
  const std::shared_ptr<Groups> groups_;

  // These belong to whoever has set is_busy_, and then to the task.
  Gate::Pass pass_;
  ObjectRef object_;
  std::optional<Message> current_;
  std::shared_ptr<OpenSocket> keep_alive_;  ///< on this, while the task is submitted or waits to be
  Duration retry_pause_ = shortest_retry;

  mutable Mutex mutex_;                                         ///< no other lock is taken under it
  std::shared_ptr<http::WebSocket> socket_ GUARDED_BY(mutex_);  ///< from the end of the handshake until release()
  std::vector<Message> early_messages_ GUARDED_BY(mutex_);
  std::size_t early_bytes_ GUARDED_BY(mutex_) = 0;
  std::optional<Message> received_ GUARDED_BY(mutex_);
  std::optional<Close> wanted_close_ GUARDED_BY(mutex_);
  std::optional<Close> closed_ GUARDED_BY(mutex_);
  bool is_busy_ GUARDED_BY(mutex_) = false;  ///< stays set after the close has been submitted
  io::Alarm retry_alarm_;
};

}  // namespace

void accept_socket(WebRequest& request, Call& call) {
  ObjectRef object = ModuleObject::adopt(call);
  const Servlet* route = request.target().found_servlet();
  if (route == nullptr || !route->is_websocket() || request.reply().continuation || request.is_streaming()) {
    throw Failure{REEVE_FAILED, "the request is not a WebSocket's handshake"};
  }
  Quota::Permit handle = call.library.handles().reserve();
  const auto socket = std::make_shared<OpenSocket>(request, std::move(object));
  request.reply().continuation = socket;
  const std::shared_ptr<Groups>& groups = request.module().context().groups;
  groups->add(socket);
  call.reply(call.library.handles().add(std::make_shared<ConnectionHandle>(socket, groups), std::move(handle)),
             choose_protocol(request));
}

}  // namespace reeve::containers
