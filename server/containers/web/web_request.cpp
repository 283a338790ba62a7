#include "server/containers/web/web_request.hpp"

#include <utility>

#include <fmt/core.h>

#include "server/containers/web/refusal_log.hpp"
#include "server/support/errors.hpp"

namespace reeve::containers {
namespace {

Origin origin_of(const http::Exchange& exchange, const WebSettings& settings) {
  const http::Peer& peer = exchange.peer();
  return settings.proxy ? settings.proxy->origin_of(exchange.request(), peer) : Origin{peer.address, peer.is_secure};
}

}  // namespace

WebRequest::WebRequest(http::Exchange& exchange, std::shared_ptr<const WebSettings> settings,
                       const NameTable<WebModule>& routes, RefusalLog& refusals)
    : exchange_(exchange),
      settings_(std::move(settings)),
      routes_(routes),
      refusals_(refusals),
      origin_(origin_of(exchange, *settings_)) {
  task_.set_context(telemetry_.context_for());
  exchange.watch(*this);
}

WebRequest::~WebRequest() {
  if (state_ == State::finished) return;
  if (!is_streaming_) reply_.status = 500;
  finish(Delivery::reject);
}

void WebRequest::move_to(State state) {
  REEVE_INVARIANT(state_ != State::finished);
  state_ = state;
}

void WebRequest::set_caller(CallerRef caller) {
  if (caller == this->caller()) return;
  CallContext context = task_.context();
  context.caller = std::move(caller);
  task_.set_context(std::move(context));
}

http::BodyBuffer& WebRequest::body() {
  if (!body_) body_ = exchange_.take_body();
  return *body_;
}

std::string WebRequest::describe() const { return fmt::format("{} {}", head().method, head().path); }

WebRequest::RouteResult WebRequest::find_route() {
  auto [module, pass, stopped] = routes_.enter_by_prefix(head().path);
  if (module == nullptr) {
    application_ = std::move(stopped);
    stopped_descriptor_ = routes_.descriptor_of(application_);
    return application_.empty() ? RouteResult::unknown : RouteResult::stopped;
  }
  if (pass_) earlier_passes_.push_back(std::move(pass_));
  pass_ = std::move(pass);
  module_ = module;
  target_ = module->find(head());
  telemetry_.note_route(module->context_root(), target_.found_servlet());
  error_status_ = 0;
  // What is left of a first attempt, which a crash cut short, points into the version that crashed.
  session_.reset();
  reply_.carried_headers.clear();
  return RouteResult::found;
}

const descriptors::Cors* WebRequest::cors() const {
  const descriptors::Module* found = module_ != nullptr ? &module_->descriptor() : nullptr;
  if (stopped_descriptor_) {
    for (const descriptors::Module& each : stopped_descriptor_->modules) {
      const std::string& root = each.context_root.value;
      const bool is_longer = found == nullptr || root.size() > found->context_root.value.size();
      if (each.web && is_longer && matches_any_pattern({root + "/*"}, head().path)) found = &each;
    }
  }
  return found != nullptr && found->replies.cors ? &*found->replies.cors : nullptr;
}

void WebRequest::leave_route() {
  {
    const Lock lock{mutex_};
    task_.forget_executor();
  }
  session_.reset();
  telemetry_.keep_component();
  earlier_passes_.clear();
  application_ = module_->context().application;
  module_ = nullptr;
  target_ = {};
  pass_.reset();
}

void WebRequest::outlive_version(std::function<void()> on_client_gone) {
  last_work_manager_ = reply_.keep(std::string{work_manager()});
  leave_route();
  const Lock lock{mutex_};
  on_client_gone_ = std::move(on_client_gone);
  if (task_.interest != threads::Task::Interest::wanted) on_client_gone_();
}

bool WebRequest::turn_to_error_servlet(int status) {
  const WebModule::Match servlet = module_->error_servlet(status);
  if (error_status_ != 0 || servlet.value == nullptr) return false;
  error_status_ = status;
  target_ = {.servlet = servlet};
  return true;
}

SessionAccess& WebRequest::session() {
  if (!session_) session_.emplace(module_->sessions(), head(), origin_.is_secure);
  return *session_;
}

void WebRequest::begin_streaming() {
  if (is_streaming_) return;
  fix_head();
  exchange_.begin(reply_.status, reply_.headers, http::declared_length(reply_.headers));
}

bool WebRequest::write(std::string_view piece) {
  begin_streaming();
  streamed_ += piece.size();
  return exchange_.write(piece);
}

bool WebRequest::send(std::string_view piece) {
  begin_streaming();
  streamed_ += piece.size();
  return exchange_.send(piece);
}

std::size_t WebRequest::send_from_file(const UniqueFd& file, std::uint64_t offset, std::size_t size) {
  if (!is_streaming_) exchange_.expect_body();
  begin_streaming();
  const std::size_t sent = exchange_.send_from_file(file, offset, size);
  streamed_ += sent;
  return sent;
}

bool WebRequest::is_cancelled() const {
  return task_.interest != threads::Task::Interest::wanted || module_->context().state.is_forced();
}

void WebRequest::count_refusal(std::string_view reason) {
  refusals_.count(module_->context().application, work_manager(), reason);
}

std::string_view WebRequest::work_manager() const {
  return task_.executor() != nullptr ? std::string_view{task_.executor()->name()} : last_work_manager_;
}

std::shared_ptr<WebRequest> WebRequest::withdraw_task() {
  const Lock lock{mutex_};
  if (on_client_gone_) on_client_gone_();
  return task_.withdraw();
}

WebRequest::Verdict WebRequest::client_changed(http::ClientState state) noexcept {
  // A proxy never half-closes: it ends its connection to the server when its own client has gone.
  const bool has_gone = state == http::ClientState::gone || origin_.is_proxied;
  if (state == http::ClientState::done_sending && !has_gone) return Verdict::keep;
  task_.interest = has_gone ? threads::Task::Interest::none : threads::Task::Interest::only_if_prompt;

  const std::shared_ptr<WebRequest> self = withdraw_task();
  if (!self) return Verdict::keep;
  reply_.status = client_left;
  refusal_ = name_of(threads::Refusal::abandoned);
  finish(Delivery::none);
  return Verdict::give_up;
}

std::function<void()> WebRequest::give_way() noexcept {
  task_.interest = threads::Task::Interest::none;
  std::shared_ptr<WebRequest> self = withdraw_task();
  if (!self) return {};
  return [self = std::move(self)] { self->refuse(threads::Refusal::abandoned); };
}

}  // namespace reeve::containers
