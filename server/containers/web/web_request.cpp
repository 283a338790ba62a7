#include "server/containers/web/web_request.hpp"

#include <utility>

#include <fmt/core.h>

#include "server/containers/web/access_log.hpp"
#include "server/containers/web/refusal_log.hpp"
#include "server/support/errors.hpp"

namespace reeve::containers {
namespace {

/// The access log's status for a request whose client left first, as nginx has it.
constexpr int client_left = 499;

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

http::BodyBuffer& WebRequest::body() {
  if (!body_) body_ = exchange_.take_body();
  return *body_;
}

std::string WebRequest::describe() const { return fmt::format("{} {}", head().method, head().path); }

WebRequest::RouteResult WebRequest::find_route() {
  auto [module, pass, stopped] = routes_.enter_by_prefix(head().path);
  if (module == nullptr) {
    application_ = std::move(stopped);
    return application_.empty() ? RouteResult::unknown : RouteResult::stopped;
  }
  if (pass_) earlier_passes_.push_back(std::move(pass_));
  pass_ = std::move(pass);
  module_ = module;
  target_ = module->find(head().path);
  error_status_ = 0;
  return RouteResult::found;
}

void WebRequest::leave_route() {
  application_ = module_->context().application;
  module_ = nullptr;
  target_ = {};
  pass_.reset();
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
  if (std::exchange(is_streaming_, true)) return;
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

bool WebRequest::is_cancelled() const {
  return task_.interest != threads::Task::Interest::wanted || module_->context().state.is_forced();
}

void WebRequest::count_refusal(std::string_view reason) {
  refusals_.count(module_->context().application, work_manager(), reason);
}

std::string_view WebRequest::work_manager() const {
  return task_.executor() != nullptr ? std::string_view{task_.executor()->name()} : "";
}

WebRequest::Verdict WebRequest::client_changed(http::ClientState state) noexcept {
  // A proxy never half-closes: it ends its connection to the server when its own client has gone.
  const bool has_gone = state == http::ClientState::gone || origin_.is_proxied;
  if (state == http::ClientState::done_sending && !has_gone) return Verdict::keep;
  task_.interest = has_gone ? threads::Task::Interest::none : threads::Task::Interest::only_if_prompt;

  const std::shared_ptr<WebRequest> self = task_.withdraw();
  if (!self) return Verdict::keep;
  reply_.status = client_left;
  refusal_ = name_of(threads::Refusal::abandoned);
  finish(Delivery::none);
  return Verdict::give_up;
}

std::function<void()> WebRequest::give_way() noexcept {
  task_.interest = threads::Task::Interest::none;
  std::shared_ptr<WebRequest> self = task_.withdraw();
  if (!self) return {};
  return [self = std::move(self)] { self->refuse(threads::Refusal::abandoned); };
}

void WebRequest::finish_after(HandlerResult result) {
  const auto lacking = exchange_.taken_back();
  if (lacking && !is_streaming_) {
    refuse(*lacking);
  } else if (result == HandlerResult::replied) {
    send_reply();
  } else if (result == HandlerResult::client_gone && is_streaming_ && !can_have_reply_body()) {
    finish(Delivery::send);  // the head was the whole reply
  } else if (is_streaming_) {
    finish(Delivery::abort);
  } else if (result == HandlerResult::rejected) {
    refuse(settings_->overload_status, "nested", "something that it needs was refused");
  } else {
    answer(result == HandlerResult::crashed ? 502 : 500);
  }
}

void WebRequest::send_reply() {
  if (reply_.status >= 400 && reply_.body.empty() && !is_streaming_) use_fixed_error_page();
  if (!can_have_reply_body() || exchange_.reserve_reply(reply_.body.size())) {
    finish(Delivery::send);
  } else if (is_streaming_) {
    refusal_ = name_of(http::Resource::unsent_replies);
    finish(Delivery::abort);
  } else {
    refuse(http::Resource::unsent_replies);
  }
}

void WebRequest::answer(int status, std::string_view detail, std::optional<http::Header> header) {
  reply_.status = status;
  reply_.headers = {{"Content-Type", "text/plain; charset=utf-8"}};
  if (header) reply_.headers.push_back(*header);
  if (refusal_ == name_of(http::Resource::connections)) reply_.headers.push_back({"Connection", "close"});
  reply_.body =
      reply_.keep(fmt::format("{} {}{}{}\n", status, http::reason_phrase(status), detail.empty() ? "" : ": ", detail));
  use_fixed_error_page();
  finish(Delivery::send);
}

void WebRequest::refuse(int status, std::string_view word, std::string_view reason) {
  refusal_ = word;
  answer(status, reason, http::Header{"Retry-After", "1"});
}

void WebRequest::refuse(threads::Refusal refusal) {
  if (const auto lacking = exchange_.taken_back()) {
    refuse(*lacking);
    return;
  }
  if (refusal == threads::Refusal::abandoned) {
    reply_.status = client_left;
    refusal_ = name_of(refusal);
    finish(Delivery::abort);
    return;
  }
  count_refusal(scheduler::describe(refusal));
  refuse(refusal == threads::Refusal::stopped ? 503 : settings_->overload_status, name_of(refusal),
         scheduler::describe(refusal));
}

void WebRequest::refuse(http::Resource lacking) { refuse(503, name_of(lacking), describe_lack_of(lacking)); }

void WebRequest::use_fixed_error_page() {
  const FixedPage* page = module_ != nullptr ? module_->fixed_error_page(reply_.status) : nullptr;
  if (page == nullptr || !exchange_.reserve_reply(page->text.size())) return;
  std::erase_if(reply_.headers, [](const http::Header& header) { return describes_body(header.name); });
  reply_.headers.push_back({"Content-Type", page->type});
  reply_.body = page->text;
}

void WebRequest::log(std::size_t bytes) const noexcept try {
  log_access(settings_->access_log, origin_.address, head(),
             {.status = reply_.status,
              .bytes = bytes,
              .caller = caller().get(),
              .application = module_ != nullptr ? module_->context().application : application_,
              .work_manager = work_manager(),
              .queue_wait = task_.queue_wait,
              .thread_time = task_.thread_time(),
              .refusal = refusal_});
} catch (const std::bad_alloc&) {
  // The client is answered even if the line is lost.
}

void WebRequest::finish(Delivery delivery) {
  if (settings_->access_log.enabled(LogLevel::info))
    log(streamed_ + (delivery == Delivery::send ? reply_.body.size() : 0));
  move_to(State::finished);
  if (delivery == Delivery::abort) {
    exchange_.abort();
  } else if (delivery == Delivery::reject) {
    exchange_.reject({500, "server error"});
  } else if (delivery == Delivery::send && is_streaming_) {
    exchange_.end(reply_.body);
  } else if (delivery == Delivery::send) {
    exchange_.reply(reply_.status, reply_.headers, reply_.body);
  }
}

}  // namespace reeve::containers
