#include "server/containers/web/servlet_call.hpp"

#include <algorithm>
#include <utility>

#include "server/containers/boundary/exchange_scope.hpp"
#include "server/containers/boundary/module_transport.hpp"

namespace reeve::containers {
namespace {

/// The access log's status for a request whose client left first, as nginx has it.
constexpr int client_left = 499;

/// Beside the ABI's statuses: an isolated application's process has ended, after or before the request reached it.
constexpr std::uint32_t lost_in_crash = 1000;
constexpr std::uint32_t held_by_crash = 1001;

std::string basic_challenge(const std::string& realm) {
  std::string challenge = "Basic realm=\"";
  for (const char character : realm) {
    if (character == '"' || character == '\\') challenge += '\\';
    challenge += http::is_valid_header_value({&character, 1}) ? character : ' ';
  }
  return challenge + R"(", charset="UTF-8")";
}

}  // namespace

ServletCall::ServletCall(http::Exchange& exchange, const WebModule& module, Gate::Pass pass,
                         std::shared_ptr<const WebSettings> settings, WebRouter& router)
    : pass_(std::move(pass)),
      exchange_(exchange),
      module_(&module),
      settings_(std::move(settings)),
      router_(router),
      origin_(settings_->origin_of(exchange)),
      target_(module.find(exchange.request().path)) {}

ServletCall& ServletCall::begin(http::Exchange& exchange, const WebModule& module, Gate::Pass pass,
                                std::shared_ptr<const WebSettings> settings, WebRouter& router) {
  auto* call = new ServletCall{exchange, module, std::move(pass), std::move(settings), router};
  exchange.watch(*call);
  return *call;
}

void ServletCall::admit(CallerRef proven, bool unverified) {
  set_context({.caller = std::move(proven)});
  if (const auto decision = decide(); decision != AccessRules::Decision::allowed) {
    deny(decision, unverified);
  } else if (target_.lacks_slash) {
    const std::string location = folder_location(exchange_.request());
    answer(302, {}, http::Header{"Location", location});
  } else if (target_.file != nullptr && !is_read_method(exchange_.request().method)) {
    answer(405, {}, http::Header{"Allow", "GET, HEAD"});
  } else if (module_->binding_of(target_) != nullptr || turn_to_error_servlet(404)) {
    submit();
  } else {
    answer(404);
  }
}

/// A welcome file is guarded by its own path's constraints as well as its folder's.
AccessRules::Decision ServletCall::decide() const {
  const http::Request& request = exchange_.request();
  const auto decide_for = [&](std::string_view path) {
    return module_->access_rules().decide(request.method, path, caller.get(), origin_.is_secure);
  };
  const auto decision = decide_for(request.path.substr(module_->context_root().size()));
  return decision == AccessRules::Decision::allowed && !target_.welcome_path.empty() ? decide_for(target_.welcome_path)
                                                                                     : decision;
}

void ServletCall::submit() {
  component = target_.found_servlet();
  if (target_.file != nullptr) component = module_;
  threads::Executor& executor = module_->binding_of(target_)->executor();
  executor_.store(&executor, std::memory_order_release);
  if (const auto refusal = executor.submit(*this)) refuse(*refusal);
}

bool ServletCall::turn_to_error_servlet(int status) {
  const WebModule::Match servlet = module_->error_servlet(status);
  if (error_status_ != 0 || servlet.value == nullptr) return false;
  error_status_ = status;
  target_ = {.servlet = servlet};
  return true;
}

void ServletCall::answer(int status, std::string_view detail, std::optional<http::Header> header) {
  settings_->answer(exchange_, outcome(status), detail, header, module_->fixed_error_page(status));
  delete this;
}

void ServletCall::turn_away(const Outcome& outcome, std::string_view reason) {
  settings_->refuse(exchange_, outcome, reason, module_->fixed_error_page(outcome.status));
  delete this;
}

void ServletCall::deny(AccessRules::Decision decision, bool unverified) {
  using Decision = AccessRules::Decision;
  if (decision == Decision::forbidden && turn_to_error_servlet(403)) {
    submit();
  } else if (decision != Decision::needs_login) {
    answer(403, decision == Decision::needs_tls ? "this path needs TLS" : "");
  } else if (unverified) {
    turn_away(outcome(settings_->overload_status, "sign-ins"), "too many sign-ins are waiting");
  } else {
    const std::string challenge =
        basic_challenge(module_->realm().empty() ? module_->context().application : module_->realm());
    answer(401, {}, http::Header{"WWW-Authenticate", challenge});
  }
}

ServletCall::Verdict ServletCall::client_changed(http::ClientState state) noexcept {
  // A client that asked for the connection to close may well half-close it, and still wait for the reply.
  if (state == http::ClientState::input_ended && exchange_.request().wants_close) return Verdict::keep;
  interest = state == http::ClientState::gone ? Interest::none : Interest::only_if_prompt;

  threads::Executor* executor = executor_.load(std::memory_order_acquire);
  if (executor == nullptr || !executor->withdraw(*this)) return Verdict::keep;
  settings_->log(exchange_, outcome(client_left, name_of(threads::Refusal::abandoned)));
  delete this;
  return Verdict::give_up;
}

void ServletCall::run() noexcept {
  const bool timed = settings_->access_log.enabled(LogLevel::info);
  const TimePoint started = timed ? Clock::now() : TimePoint{};
  attempt();
  const bool has_failed =
      failure_ < lost_in_crash && failure_ != REEVE_OK && failure_ != REEVE_REJECTED && failure_ != REEVE_CLIENT_GONE;
  const bool is_bare_error = failure_ == REEVE_OK && status_ >= 400 && body_.empty();
  if (!streaming_ && (has_failed || is_bare_error) && turn_to_error_servlet(has_failed ? 500 : status_)) {
    failure_ = REEVE_OK;
    attempt();
  }
  if (timed) thread_time_ = Clock::now() - started;
}

void ServletCall::attempt() noexcept {
  try {
    target_.file != nullptr ? serve_file() : serve();
  } catch (const std::exception& error) {
    if (const auto* crash = dynamic_cast<const ProcessFailure*>(&error)) {
      failure_ = crash->delivered ? lost_in_crash : held_by_crash;
      return;
    }
    const auto* failure = dynamic_cast<const Failure*>(&error);
    failure_ = failure != nullptr ? failure->status() : std::uint32_t{REEVE_FAILED};
    if (failure_ == REEVE_REJECTED) {
      router_.refusals().count(module_->context().application, CallScope::current_work_manager(), error.what());
    } else if (target_.file != nullptr) {
      module_->context().log.error("{} failed: {}", describe(), error.what());
    } else if (failure_ != REEVE_CLIENT_GONE) {
      module_->context().log.error("{} failed in servlet '{}': {}", describe(),
                                   target_.found_servlet()->descriptor.name, error.what());
    }
  }
}

void ServletCall::serve_file() {
  file_reply_ = std::make_unique<FileReply>(*target_.file, exchange_.request());
  FileReply& file = *file_reply_;
  if (!file.open()) throw Failure{REEVE_REJECTED, "the version's files have been removed"};
  status_ = file.status();
  headers_ = file.headers();
  for (file.read(reply_); file.remaining() > 0; file.read(reply_)) {
    if (!std::exchange(streaming_, true)) exchange_.begin(status_, headers_, http::declared_length(headers_));
    streamed_ += reply_.size();
    if (module_->context().forced || !exchange_.write(reply_)) {
      failure_ = REEVE_CLIENT_GONE;
      return;
    }
  }
  body_ = reply_;
}

void ServletCall::serve() {
  static thread_local wire::Number exchanges_here = 0;
  // Unique enough to catch a Request that is used after its handler has returned, or by another thread.
  const wire::Number number = reinterpret_cast<std::uintptr_t>(this) ^ (++exchanges_here << 48U);
  const ExchangeScope scope{*this, number};

  const ModuleObject& servlet = *target_.found_servlet()->object;
  body_ = {};
  reply_ = servlet.send(REEVE_SERVE, pack_request(servlet, number));
  wire::Reader reply{reply_};
  read_head(reply);
  body_ = reply.next<wire::Text>();
}

std::string ServletCall::pack_request(const ModuleObject& servlet, wire::Number number) const {
  const http::Request& request = exchange_.request();
  std::size_t header_bytes = 0;
  for (const auto& [name, value] : request.headers)
    header_bytes += 2 * sizeof(wire::Number) + name.size() + value.size();

  const bool stands_in = error_status_ != 0 || !target_.welcome_path.empty();
  std::string own_path;
  if (stands_in)
    own_path.append(module_->context_root()).append(target_.servlet.servlet_path).append(target_.servlet.path_info);

  std::string message;
  message.reserve(256 + 3 * request.target.size() + header_bytes + request.body.size());
  wire::append(message, servlet.handle(), number, request.method, stands_in ? std::string_view{own_path} : request.path,
               request.query, module_->context_root(), target_.servlet.servlet_path, target_.servlet.path_info,
               header_bytes);
  for (const auto& [name, value] : request.headers) wire::append(message, name, value);
  wire::append(message, request.body, origin_.address, module_->access_rules().roles_of(caller.get()),
               origin_.is_secure, stands_in ? request.path : std::string_view{});
  return message;
}

/// Once streaming has begun, the head has gone and later ones are passed over.
void ServletCall::read_head(wire::Reader& reply) {
  auto [status, headers] = reply.read<int, wire::Reader>();
  if (streaming_) return;
  if (status < 200 || status > 999) throw Failure{REEVE_FAILED, fmt::format("{} is not a status for a reply", status)};
  status_ = error_status_ != 0 && status == 200 ? error_status_ : status;

  headers_.clear();
  bool typed = false;
  while (!headers.at_end()) {
    const auto [name, value] = headers.read<wire::Text, wire::Text>();
    if (!http::is_valid_header_name(name) || !http::is_valid_header_value(value)) {
      throw Failure{REEVE_FAILED, fmt::format("header '{}' holds a line break or another forbidden character", name)};
    }
    typed = typed || http::same_name(name, "Content-Type");
    headers_.push_back({name, value});
  }
  if (!typed && status != 204 && status != 304) headers_.push_back({"Content-Type", "text/plain; charset=utf-8"});
  if (session_ && !session_->cookie().empty()) headers_.push_back({"Set-Cookie", session_->cookie()});
}

bool ServletCall::receive(Call& call) {
  if (call.operation == REEVE_STREAM) {
    stream(call.message);
    return true;
  }
  if (call.operation == REEVE_IS_CANCELLED) {
    // A close and a half-close look alike. Only a client that announced the close is taken to be still listening.
    call.reply(interest != Interest::wanted || module_->context().forced);
    return true;
  }
  if (!session_) session_.emplace(module_->sessions(), exchange_.request());
  return session_->receive(call, streaming_);
}

void ServletCall::stream(wire::Reader& piece) {
  read_head(piece);
  if (!std::exchange(streaming_, true)) exchange_.begin(status_, headers_, http::declared_length(headers_));
  const auto bytes = piece.next<wire::Text>();
  streamed_ += bytes.size();
  if (exchange_.write(bytes)) return;
  if (exchange_.client_state() == http::ClientState::gone) throw Failure{REEVE_CLIENT_GONE, "the client has gone"};
  throw Failure{REEVE_FAILED, "the reply is longer than its Content-Length"};
}

void ServletCall::complete() noexcept {
  if (failure_ == held_by_crash) {
    wait_for_restart();
    return;
  }
  if (failure_ == REEVE_OK || streaming_) {
    send_reply();
    delete this;
  } else if (failure_ == REEVE_REJECTED) {
    turn_away(outcome(settings_->overload_status, "nested"), "something that it needs was refused");
  } else {
    answer(failure_ == lost_in_crash ? 502 : 500);
  }
}

void ServletCall::send_reply() {
  const FixedPage* page = status_ >= 400 && body_.empty() && !streaming_ ? module_->fixed_error_page(status_) : nullptr;
  if (page != nullptr) {
    std::erase_if(headers_, [](const http::Header& header) { return http::same_name(header.name, "Content-Type"); });
    headers_.push_back({"Content-Type", page->type});
    body_ = page->text;
  }
  settings_->log(exchange_, outcome(status_));
  if (!streaming_) {
    exchange_.reply(status_, headers_, body_);
  } else if (failure_ == REEVE_OK) {
    exchange_.end(body_);
  } else {
    exchange_.abort();
  }
}

void ServletCall::wait_for_restart() {
  failure_ = REEVE_OK;
  executor_ = nullptr;
  module_->context().restart_queue.wait([this] { find_new_version(); });
}

void ServletCall::find_new_version() {
  auto [module, pass, stopped] = router_.routes().enter_by_prefix(exchange_.request().path);
  if (module == nullptr || module == module_) {
    turn_away(outcome(503, "crashed"), "the application has crashed");
    return;
  }
  earlier_passes_.push_back(std::exchange(pass_, std::move(pass)));
  module_ = module;
  target_ = module->find(exchange_.request().path);
  error_status_ = 0;
  admit(caller);
}

void ServletCall::refuse(const threads::Refusal& refusal) noexcept {
  if (refusal == threads::Refusal::stopped && module_->context().crashed) {
    wait_for_restart();
    return;
  }
  if (refusal == threads::Refusal::abandoned) {
    settings_->log(exchange_, outcome(client_left, name_of(refusal)));
    exchange_.abort();
    delete this;
    return;
  }
  const Outcome refused =
      outcome(refusal == threads::Refusal::stopped ? 503 : settings_->overload_status, name_of(refusal));
  router_.refusals().count(refused.application, refused.work_manager, scheduler::describe(refusal));
  turn_away(refused, scheduler::describe(refusal));
}

Outcome ServletCall::outcome(int status, std::string_view refusal) const {
  const threads::Executor* executor = executor_.load(std::memory_order_relaxed);
  return {.status = status,
          .bytes = streamed_ + body_.size(),
          .caller = caller.get(),
          .application = module_->context().application,
          .work_manager = executor != nullptr ? std::string_view{executor->name()} : std::string_view{},
          .queue_wait = queue_wait,
          .thread_time = thread_time_,
          .refusal = refusal};
}

/// Without the query, which may hold secrets.
std::string ServletCall::describe() const {
  return fmt::format("{} {}", exchange_.request().method, exchange_.request().path);
}

}  // namespace reeve::containers
