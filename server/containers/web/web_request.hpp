// One HTTP request for an application, from the end of its head until it has been answered.
//
//   admitting -> reading_body -> queued -> running -> sending -> finished
//       ^                          |          |
//       +--- waiting_for_restart <-+----------+      (an isolated application's process has ended)
//
// It can be finished from any state. Whatever is to act on it next holds a shared_ptr: a password check, the body's
// reader, its task or a download. If the last holder lets go of an unfinished request, the client gets a 500.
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
#include "server/containers/web/web_module.hpp"
#include "server/containers/web/web_settings.hpp"
#include "server/http/exchange.hpp"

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
  void set_caller(CallerRef caller) { task_.set_context({.caller = std::move(caller)}); }

  /// Once the body has been read.
  http::BodyBuffer& body();

  /// Such as "GET /shop/report". It leaves out the query, which may hold secrets.
  std::string describe() const;

  // Where it goes.

  enum class RouteResult : std::uint8_t { found, stopped, unknown };

  /// Finds the module that serves the request's path now, and keeps that version loaded until the request ends.
  RouteResult find_route();

  /// Lets that version go again. Only before the task has been submitted.
  void leave_route();

  /// These two are for after find_route() has found one.
  const WebModule& module() const { return *module_; }
  const WebModule::Target& target() const { return target_; }

  /// Makes the target the servlet that is the error page for `status`. False if there is none, or one has been tried.
  bool turn_to_error_servlet(int status);

  /// The status that an error page's servlet is answering for, and otherwise 0.
  int error_status() const { return error_status_; }

  RequestTask& task() { return task_; }

  // For its handler.

  Reply& reply() { return reply_; }
  SessionAccess& session();

  /// The value of a Set-Cookie header for the session; empty if none is needed.
  std::string_view session_cookie() const { return session_ ? std::string_view{session_->cookie()} : ""; }

  /// These send the reply's head if it has not been sent, and then `piece`. They return false if the client has gone or
  /// the piece passes the declared length. write() blocks while the client is far behind, and send() never does.
  bool write(std::string_view piece);
  bool send(std::string_view piece);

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

 private:
  enum class Delivery : std::uint8_t {
    send,
    abort,
    reject,  ///< a bare 500, which needs no memory
    none,    ///< the HTTP layer finishes the exchange, since the watcher gives it up
  };

  Verdict client_changed(http::ClientState state) noexcept override;
  std::function<void()> give_way() noexcept override;
  void begin_streaming();
  void send_reply();

  /// The only place where the request ends. Writes the access log.
  void finish(Delivery delivery);
  void log(std::size_t bytes) const noexcept;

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

  State state_ = State::admitting;
  const WebModule* module_ = nullptr;
  std::string application_;  ///< for the access log, while there is no module
  WebModule::Target target_;
  int error_status_ = 0;

  RequestTask task_{*this};
  std::optional<http::BodyBuffer> body_;
  std::optional<SessionAccess> session_;

  Reply reply_;
  bool is_streaming_ = false;
  std::size_t streamed_ = 0;
  std::string_view refusal_;  ///< for the access log
};

}  // namespace reeve::containers
