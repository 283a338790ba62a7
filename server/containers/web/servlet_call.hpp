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

#include "server/containers/web/front_door.hpp"
#include "server/containers/web/web_module.hpp"
#include "server/http/exchange.hpp"
#include "server/threads/task.hpp"

namespace reeve::containers {

class ServletCall final : public threads::Task, private http::ClientWatcher, private Resource {
 public:
  /// On the event thread. admit() must follow.
  static ServletCall& begin(http::Exchange& exchange, const WebModule& module, Gate::Pass pass,
                            std::shared_ptr<const WebSettings> settings, FrontDoor& door);

  /// Checks access and submits the call, or answers. `unverified` says that credentials were sent but could not be
  /// checked for now. Does not block.
  void admit(CallerRef proven, bool unverified = false);

  void run() noexcept override;
  void complete() noexcept override;
  void refuse(const threads::Refusal& refusal) noexcept override;
  std::string describe() const override;

 private:
  ServletCall(http::Exchange& exchange, const WebModule& module, Gate::Pass pass,
              std::shared_ptr<const WebSettings> settings, FrontDoor& door);

  Verdict client_changed(http::ClientState state) noexcept override;
  bool receive(Call& call) override;

  void deny(AccessRules::Decision decision, bool unverified);
  void wait_for_restart();
  void find_new_version();
  void serve();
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
  FrontDoor& door_;
  WebModule::Match match_;
  std::atomic<threads::Executor*> executor_{nullptr};
  std::optional<SessionAccess> session_;

  std::string reply_;  ///< the module's answer, which the next two point into
  std::vector<http::Header> headers_;
  std::string_view body_;
  int status_ = 0;
  std::uint32_t failure_ = REEVE_OK;
  bool streaming_ = false;
  std::size_t streamed_ = 0;
  Duration thread_time_{};  ///< only for the access log
};

}  // namespace reeve::containers
