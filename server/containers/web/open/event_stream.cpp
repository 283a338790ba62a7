#include "server/containers/web/open/event_stream.hpp"

#include <atomic>
#include <memory>
#include <optional>
#include <utility>

#include "server/containers/web/open/groups.hpp"
#include "server/containers/web/web_request.hpp"
#include "server/io/alarm.hpp"

namespace reeve::containers {
namespace {

/// Any thread may write to the exchange, under the mutex, even while the handler still runs. But the request is
/// finished only after take_over().
///
/// The head is sent with the first event, or when the handler has returned. So a client that has the head is in the
/// groups that the handler joined, and misses no later broadcast.
class EventStream final : public Continuation,
                          public OpenReply,
                          public OpenConnection,
                          public std::enable_shared_from_this<EventStream> {
 public:
  explicit EventStream(WebRequest& request)
      : request_(request),
        exchange_(request.exchange()),
        groups_(request.module().context().groups),
        heartbeat_(request.module().reply_options().heartbeat),
        status_(request.reply().status),
        headers_(request.reply().keep(request.reply().headers)),
        accounts_(request.module().context().http_accounts) {}

  bool push(const PushedMessage& message, std::string_view event) override {
    return event.empty() ? write(message.as_event()) : write(event);
  }

  void close(std::uint16_t /*code*/, std::string_view /*reason*/) override { end(Ending::whole); }

  bool is_open() const override {
    const Lock lock{mutex_};
    return !ending_ && exchange_.client_state() < http::ClientState::input_ended;
  }

  void last_handle_released() override { end_unless_in_a_group(); }
  void version_ends(VersionEnd /*end*/) noexcept override { end_unless_in_a_group(); }

  void move_to_accounts(const std::shared_ptr<http::Accounts>& accounts) override {
    {
      const Lock lock{mutex_};
      if (!keep_alive_ || ending_ || accounts == accounts_) return;
      accounts_ = accounts;
      if (accounts && !exchange_.charge_to(accounts)) return;
    }
    end(Ending::whole);
  }

  void take_over(std::shared_ptr<WebRequest> request) noexcept override {
    ApplicationContext& context = request->module().context();
    alarm_.emplace(context.services.alarms, [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->on_alarm();
    });
    context.open_replies.add(shared_from_this());
    // A watcher must not finish the exchange, so the alarm does. Finishing waits for the watcher, so `this` is valid.
    request->outlive_version([this] {
      has_client_gone_ = true;
      alarm_->set(TimePoint{});
    });
    exchange_.end_at_shutdown([weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->end(Ending::whole);
    });
    {
      const Lock lock{mutex_};
      send_head();
      if (!request->can_have_reply_body() && !ending_) ending_ = Ending::whole;
      keep_alive_ = std::move(request);
    }
    finish_if_ended();
    // A redeploy may come between reading the accounts and moving to them.
    for (std::shared_ptr<http::Accounts> accounts = groups_->accounts();;) {
      move_to_accounts(accounts);
      const std::shared_ptr<http::Accounts> moved_to = std::exchange(accounts, groups_->accounts());
      if (accounts == moved_to) break;
    }
    on_alarm();
  }

  void cancel() noexcept override {
    groups_->remove(shared_from_this());
    const Lock lock{mutex_};
    ending_ = Ending::cut;
    if (!has_begun_) request_.reopen_head();
  }

 private:
  enum class Ending : std::uint8_t { whole, cut };

  void send_head() REQUIRES(mutex_) {
    if (std::exchange(has_begun_, true)) return;
    exchange_.begin(status_, std::exchange(headers_, {}));
    last_write_ = Clock::now();
  }

  bool write(std::string_view text) EXCLUDES(mutex_) {
    {
      const Lock lock{mutex_};
      if (ending_) return false;
      send_head();
      if (exchange_.unsent() <= most_unsent_bytes && exchange_.reserve_reply(text.size()) && exchange_.send(text)) {
        written_ += text.size();
        last_write_ = Clock::now();
        return true;
      }
    }
    end(Ending::cut);
    return false;
  }

  void on_alarm() EXCLUDES(mutex_) {
    TimePoint next_heartbeat;
    {
      const Lock lock{mutex_};
      if (ending_) return;
      // A client that is still taking an event needs no heartbeat, and would be dropped by one if that event is large.
      next_heartbeat = (exchange_.unsent() > 0 ? Clock::now() : last_write_) + heartbeat_;
    }
    if (const TimePoint now = Clock::now(); next_heartbeat <= now) {
      write(":\n\n");  // a comment, which keeps proxies from closing the stream, and finds clients that have vanished
      next_heartbeat = now + heartbeat_;
    }
    alarm_->set(next_heartbeat);
    // This comes last: the line above may have overwritten the immediate alarm that was set when the client left.
    if (has_client_gone_) end(Ending::cut);
  }

  void end_unless_in_a_group() {
    if (!groups_->is_in_a_group(shared_from_this())) end(Ending::whole);
  }

  void end(Ending ending) EXCLUDES(mutex_) {
    {
      const Lock lock{mutex_};
      if (!ending_) ending_ = ending;
    }
    finish_if_ended();
  }

  void finish_if_ended() EXCLUDES(mutex_) {
    std::shared_ptr<WebRequest> request;
    std::size_t written = 0;
    bool is_whole = false;
    {
      const Lock lock{mutex_};
      if (!ending_ || !keep_alive_) return;
      request = std::move(keep_alive_);
      written = written_;
      is_whole = ending_ == Ending::whole;
    }
    const auto self = shared_from_this();
    groups_->remove(self);
    request->finish_stream(written, is_whole);
  }

  // These two are valid until ending_ is set, and then for take_over() or cancel().
  WebRequest& request_;
  http::Exchange& exchange_;
  const std::shared_ptr<Groups> groups_;
  const Duration heartbeat_;
  const int status_;
  std::atomic<bool> has_client_gone_{false};

  mutable Mutex mutex_;  ///< it comes before the HTTP layer's mutexes
  Reply::Headers headers_ GUARDED_BY(mutex_);
  std::shared_ptr<http::Accounts> accounts_ GUARDED_BY(mutex_);
  std::shared_ptr<WebRequest> keep_alive_ GUARDED_BY(mutex_);  ///< from take_over() until it is finished
  bool has_begun_ GUARDED_BY(mutex_) = false;
  std::optional<Ending> ending_ GUARDED_BY(mutex_);
  std::size_t written_ GUARDED_BY(mutex_) = 0;
  TimePoint last_write_ GUARDED_BY(mutex_);
  std::optional<io::Alarm> alarm_;
};

}  // namespace

void open_event_stream(WebRequest& request, Call& call) {
  Quota::Permit handle = call.library.handles().reserve();
  Reply& reply = request.reply();
  remove_body_headers(reply.headers);
  reply.headers.push_back({"Content-Type", "text/event-stream"});
  reply.add_missing({"Cache-Control", "no-cache"});
  reply.add_missing({"X-Accel-Buffering", "no"});  // or nginx would hold events back
  request.fix_head();

  const auto stream = std::make_shared<EventStream>(request);
  reply.headers.clear();  // they point into the call
  reply.continuation = stream;
  const std::shared_ptr<Groups>& groups = request.module().context().groups;
  groups->add(stream);
  call.reply(call.library.handles().add(std::make_shared<ConnectionHandle>(stream, groups), std::move(handle)),
             request.head().header("Last-Event-ID").value_or(""));
}

}  // namespace reeve::containers
