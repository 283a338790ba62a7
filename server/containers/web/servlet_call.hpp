// One HTTP request, from the moment that its module is known until it has been answered.
//
// It owns itself, and is destroyed by whichever thread finishes the exchange. One thread has it at a time, except that
// the event thread may report on the client.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/containers/web/file_reply.hpp"
#include "server/containers/web/web_module.hpp"
#include "server/containers/web/web_router.hpp"
#include "server/http/exchange.hpp"
#include "server/threads/task.hpp"

namespace reeve::containers {

class ServletCall final : public threads::Task, private http::ClientWatcher, private HandleTarget {
 public:
  /// On the event thread. admit() must follow.
  static ServletCall& begin(http::Exchange& exchange, const WebModule& module, Gate::Pass pass,
                            std::shared_ptr<const WebSettings> settings, WebRouter& router);

  /// Checks access and submits the call, or answers. `unverified` says that credentials were sent but could not be
  /// checked for now. Does not block.
  void admit(CallerRef proven, bool unverified = false);

  const Origin& origin() const { return origin_; }

  void run() noexcept override;
  void complete() noexcept override;
  void refuse(const threads::Refusal& refusal) noexcept override;
  std::string describe() const override;

 private:
  ServletCall(http::Exchange& exchange, const WebModule& module, Gate::Pass pass,
              std::shared_ptr<const WebSettings> settings, WebRouter& router);

  Verdict client_changed(http::ClientState state) noexcept override;
  bool receive(Call& call) override;

  AccessRules::Decision decide() const;
  void deny(AccessRules::Decision decision, bool unverified);
  void submit();
  /// Has the error-page's servlet answer with this status, if there is one and it has not been tried.
  bool turn_to_error_servlet(int status);
  void answer(int status, std::string_view detail = {}, std::optional<http::Header> header = std::nullopt);
  void turn_away(const Outcome& outcome, std::string_view reason);
  void attempt() noexcept;
  void serve_file();
  void wait_for_restart();
  void find_new_version();
  void serve();
  void send_reply();
  std::string pack_request(const ModuleObject& servlet, wire::Number number) const;
  void read_head(wire::Reader& reply);
  void stream(wire::Reader& piece);
  Outcome outcome(int status, std::string_view refusal = {}) const;

  Gate::Pass pass_;  ///< first, so that it is given up last
  std::vector<Gate::Pass>
      earlier_passes_;  ///< of versions that crashed, whose executors the event thread may still ask
  http::Exchange& exchange_;
  const WebModule* module_;
  const std::shared_ptr<const WebSettings> settings_;
  WebRouter& router_;
  const Origin origin_;
  WebModule::Target target_;
  int error_status_ = 0;  ///< set while an error-page's servlet answers
  std::atomic<threads::Executor*> executor_{nullptr};
  std::optional<SessionAccess> session_;
  std::unique_ptr<FileReply> file_reply_;

  std::string reply_;  ///< the module's answer or a file's text, which the next two point into
  std::vector<http::Header> headers_;
  std::string_view body_;
  int status_ = 0;
  std::uint32_t failure_ = REEVE_OK;
  bool streaming_ = false;
  std::size_t streamed_ = 0;
  Duration thread_time_{};  ///< only for the access log
};

}  // namespace reeve::containers
