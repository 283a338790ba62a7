// One HTTP request for an application, from the end of its head until it has been answered.
//
//   admitting -> reading_body -> queued -> running -> sending -> finished
//       ^                          |          |
//       +--- waiting_for_restart <-+----------+      (an isolated application's process has ended)
//
// A request whose caller must be checked on a worker is queued and runs once more, at the start.
//
// It can be finished from any state. Whatever is to act on it next holds a shared_ptr: a password check, the body's
// reader, its task or its reply's continuation. If the last holder lets go of an unfinished request, the client gets a
// 500.
//
// One thread uses it at a time, except that the event thread may report at any time that the client has gone.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/containers/web/reply.hpp"
#include "server/containers/web/request_task.hpp"
#include "server/containers/web/upload_store.hpp"
#include "server/containers/web/web_module.hpp"
#include "server/containers/web/web_settings.hpp"
#include "server/http/exchange.hpp"
#include "server/http/websocket.hpp"
#include "server/support/mutex.hpp"

namespace reeve::containers {

class RefusalLog;

class WebRequest final : public std::enable_shared_from_this<WebRequest>, private http::ClientWatcher {
 public:
  enum class State : std::uint8_t { admitting, reading_body, queued, running, sending, waiting_for_restart, finished };

  /// Only in the HTTP server's handler. `routes` and `refusals` outlive the request.
  WebRequest(http::Exchange& exchange, std::shared_ptr<const WebSettings> settings, const NameTable<WebModule>& routes,
             RefusalLog& refusals);
  ~WebRequest();
  WebRequest(const WebRequest&) = delete;
  WebRequest& operator=(const WebRequest&) = delete;

  State state() const { return state_; }
  void move_to(State state);

  // What was asked, and by whom.

  http::Exchange& exchange() const { return exchange_; }
  const http::Request& head() const { return exchange_.request(); }
  const Origin& origin() const { return origin_; }
  const WebSettings& settings() const { return *settings_; }
  const CallerRef& caller() const { return task_.context().caller; }
  void set_caller(CallerRef caller);

  // Once the body has been read. It is in a file if there is one, and otherwise in memory.
  http::BodyBuffer& body();
  const UploadFile* body_file() const { return body_file_.get(); }
  void set_body_file(std::unique_ptr<UploadFile> file) { body_file_ = std::move(file); }
  std::uint64_t body_size() { return body_file_ ? body_file_->size() : body().view().size(); }

  /// Such as "GET /shop/report". It leaves out the query, which may hold secrets.
  std::string describe() const;

  // Where it goes.

  enum class RouteResult : std::uint8_t { found, stopped, unknown };

  /// Finds the module that serves the request's path now, and keeps that version loaded until the request ends.
  RouteResult find_route();

  /// Lets that version go again. Not while the task is submitted.
  void leave_route() EXCLUDES(mutex_);

  /// The CORS rules of the module that find_route() has found, even if that is stopped. May be null.
  const descriptors::Cors* cors() const;

  /// These three are for after find_route() has found one.
  std::string_view path_in_module() const { return head().path.substr(module_->context_root().size()); }
  const WebModule& module() const { return *module_; }
  const WebModule::Target& target() const { return target_; }

  /// Makes the target the servlet that is the error page for `status`. False if there is none, or one has been tried.
  bool turn_to_error_servlet(int status);

  /// The status that an error page's servlet is answering for, and otherwise 0.
  int error_status() const { return error_status_; }

  RequestTask& task() { return task_; }
  RequestTelemetry& telemetry() { return telemetry_; }

  // For its handler.

  Reply& reply() { return reply_; }
  SessionAccess& session();
  /// Null unless session() has been called.
  SessionAccess* used_session() { return session_ ? &*session_ : nullptr; }

  /// What filters have passed on, as a list in the module boundary's format.
  std::string attributes;

  /// These send the reply's head if it has not been sent, and then `piece`. They return false if the client has gone or
  /// the piece passes the declared length. write() blocks while the client is far behind, and send() never does.
  bool write(std::string_view piece);
  bool send(std::string_view piece);
  /// The same for Exchange::send_from_file(). Unless it sends all of `size`, send() must follow.
  std::size_t send_from_file(const UniqueFd& file, std::uint64_t offset, std::size_t size);

  /// For an event stream, which writes to the exchange itself: completes the reply's head, and counts it as sent.
  void fix_head();
  /// Undoes that, for an event stream that is cancelled before it has sent the head.
  void reopen_head() { is_streaming_ = false; }

  /// Lets the version go, although the request goes on. `on_client_gone` may then be called on the event thread, as a
  /// ClientWatcher is.
  void outlive_version(std::function<void()> on_client_gone) EXCLUDES(mutex_);

  /// False for HEAD, 204 and 304.
  bool can_have_reply_body() const { return head().method != "HEAD" && reply_.status != 204 && reply_.status != 304; }
  bool is_streaming() const { return is_streaming_; }
  bool is_client_gone() const { return exchange_.client_state() == http::ClientState::gone; }

  /// Whether nobody is waiting for the reply any more, or the application is being stopped by force.
  bool is_cancelled() const;

  /// Adds the request to the log's summary of refusals.
  void count_refusal(std::string_view reason);

  // The ways to end it. Each fills in the reply and calls finish(). None blocks.

  /// With what its handlers have left in reply().
  void finish_after(HandlerResult result);

  /// With a reply of the server's own: the module's error page if that is a file, and otherwise a line of text.
  void answer(int status, std::string_view detail = {}, std::optional<http::Header> header = std::nullopt);

  /// As answer(), with Retry-After. `word` names the cause in the access log.
  void refuse(int status, std::string_view word, std::string_view reason);
  void refuse(threads::Refusal refusal);
  void refuse(http::Resource lacking);

  /// After fix_head(): ends or aborts a stream of which `bytes` have been written.
  void finish_stream(std::size_t bytes, bool is_whole);

  /// With a 101 that has the headers of reply().
  std::shared_ptr<http::WebSocket> finish_as_websocket(const http::WebSocketLimits& limits,
                                                       std::shared_ptr<http::WebSocketListener> listener);

 private:
  /// The access log's status for a request whose client left first, as nginx has it.
  static constexpr int client_left = 499;

  enum class Delivery : std::uint8_t {
    send,
    abort,
    reject,  ///< a bare 500, which needs no memory
    none,    ///< the HTTP layer finishes the exchange, since the watcher gives it up or it becomes a WebSocket
  };

  Verdict client_changed(http::ClientState state) noexcept override;
  std::function<void()> give_way() noexcept override;
  /// For when nobody wants the reply any more. Returns null if the task is not queued.
  std::shared_ptr<WebRequest> withdraw_task() EXCLUDES(mutex_);

  /// Adds what every reply gets: the filters' headers, those for CORS, and the session's cookie.
  void add_common_headers();
  /// Adds those, and what only a handler's reply gets: the defaults.
  void complete_head();

  void begin_streaming();
  void send_reply();

  /// The only place where the request ends. Reports it to the metrics, the trace and the access log.
  void finish(Delivery delivery);
  void report(std::size_t bytes) noexcept;

  /// Makes the module's error page the body, if it has one that is a file and there is room to send it.
  void use_fixed_error_page();
  std::string_view work_manager() const;

  // These come first, so that the version stays loaded until every other member has been destroyed.
  Gate::Pass pass_;
  std::vector<Gate::Pass> earlier_passes_;  ///< of versions that crashed, whose executors the watcher may still ask

  http::Exchange& exchange_;
  const std::shared_ptr<const WebSettings> settings_;
  const NameTable<WebModule>& routes_;
  RefusalLog& refusals_;
  const Origin origin_;
  RequestTelemetry telemetry_{settings_->telemetry, head()};

  State state_ = State::admitting;
  const WebModule* module_ = nullptr;
  std::string application_;  ///< for the access log, while there is no module
  NameTable<WebModule>::Descriptor stopped_descriptor_;
  WebModule::Target target_;
  int error_status_ = 0;

  RequestTask task_{*this};
  std::optional<http::BodyBuffer> body_;
  std::unique_ptr<UploadFile> body_file_;
  std::optional<SessionAccess> session_;

  Reply reply_;
  bool is_streaming_ = false;
  std::size_t streamed_ = 0;
  std::string_view refusal_;            ///< for the access log
  std::string_view last_work_manager_;  ///< for the access log, after outlive_version()

  /// Keeps the watcher from asking an executor while leave_route() lets that go. It comes before the pools' mutexes.
  Mutex mutex_;
  std::function<void()> on_client_gone_ GUARDED_BY(mutex_);
};

}  // namespace reeve::containers
