// WebRequest: the ways in which it ends, and the headers that the server adds to its reply.
#include <algorithm>
#include <new>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "server/containers/web/file_reply.hpp"
#include "server/containers/web/web_request.hpp"

namespace reeve::containers {

void WebRequest::add_common_headers() {
  for (const Reply::Headers& headers : reply_.carried_headers | std::views::reverse) reply_.add_missing(headers);
  reply_.add_missing(reply_.cors_headers);
  // Even an error has the cookie, since a client that missed a change of id would lose its session.
  if (auto cookie = session_ ? session_->cookie() : std::nullopt) {
    reply_.add_missing({"Set-Cookie", reply_.keep(std::move(*cookie))});
  }
}

void WebRequest::complete_head() {
  add_common_headers();
  const int status = reply_.status;
  if (status >= 200 && status != 204 && status != 304 && !reply_.header("Content-Type")) {
    reply_.headers.push_back({"Content-Type", "text/plain; charset=utf-8"});
  }
  // A welcome file or fallback page has the rule for its own path, so that it is never kept as long as an asset.
  for (const descriptors::CacheRule& rule : module_->reply_options().cache_rules) {
    if (is_read_method(head().method) && (status / 100 == 2 || status == 304) &&
        matches_any_pattern(rule.url_patterns,
                            target_.substitute_path.empty() ? path_in_module() : target_.substitute_path)) {
      reply_.add_missing({"Cache-Control", rule.value});
    }
  }
  if (reply_.is_file) reply_.add_missing({"Cache-Control", "no-cache"});
}

void WebRequest::fix_head() {
  complete_head();
  is_streaming_ = true;
}

void WebRequest::finish_stream(std::size_t bytes, bool is_whole) {
  streamed_ = bytes;
  reply_.body = {};
  finish(is_whole ? Delivery::send : Delivery::abort);
}

std::shared_ptr<http::WebSocket> WebRequest::finish_as_websocket(const http::WebSocketLimits& limits,
                                                                 std::shared_ptr<http::WebSocketListener> listener) {
  reply_.status = 101;
  complete_head();
  finish(Delivery::none);
  return exchange_.accept_websocket(reply_.headers, limits, std::move(listener));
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
  if (!is_streaming_) {
    const bool is_bare = reply_.body.empty();
    if (is_bare && reply_.status >= 300 && !target_.has_handler()) {
      reply_.body = reply_.keep(fmt::format("{} {}\n", reply_.status, http::reason_phrase(reply_.status)));
    }
    if (is_bare && reply_.status >= 400) use_fixed_error_page();
    complete_head();
  }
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
  reply_.set_text(status, detail);
  if (status == 204) reply_.headers.clear();
  if (header) reply_.headers.push_back(*header);
  if (refusal_ == name_of(http::Resource::connections)) reply_.headers.push_back({"Connection", "close"});
  add_common_headers();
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
  remove_body_headers(reply_.headers);
  reply_.headers.push_back({"Content-Type", page->type});
  reply_.body = page->text;
}

void WebRequest::report(std::size_t bytes) noexcept {
  telemetry_.finish({.client = origin_.address,
                     .is_secure = origin_.is_secure,
                     .status = reply_.status,
                     .bytes = bytes,
                     .caller = caller().get(),
                     .application = module_ != nullptr ? module_->context().application : application_,
                     .work_manager = work_manager(),
                     .queue_wait = task_.queue_wait,
                     .thread_time = task_.thread_time(),
                     .refusal = refusal_});
}

void WebRequest::finish(Delivery delivery) {
  const CallScope scope{telemetry_.context_for(), "", ""};  // for the access log, and the HTTP layer's lines
  report(streamed_ + (delivery == Delivery::send ? reply_.body.size() : 0));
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
