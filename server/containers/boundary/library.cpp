#include "server/containers/boundary/library.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "server/containers/boundary/active_calls.hpp"
#include "server/containers/boundary/mapped_libraries.hpp"
#include "server/containers/boundary/module_transport.hpp"
#include "server/resources/data/value.hpp"
#include "server/support/call_context.hpp"
#include "server/threads/workers.hpp"

namespace reeve::containers {

namespace {

/// These operations only notify or destroy an object. Once its process has gone, they count as done.
bool is_needless_after_crash(std::uint32_t operation) {
  constexpr std::array needless{REEVE_RELEASE,        REEVE_STOP,         REEVE_UNREGISTER,   REEVE_DESTROY,
                                REEVE_RUN_WORK,       REEVE_REJECT_WORK,  REEVE_TIMER_EVENT,  REEVE_RELEASE_KIND,
                                REEVE_REMOTE_STARTED, REEVE_REMOTE_ENDED, REEVE_SOCKET_CLOSED};
  return std::ranges::find(needless, operation) != needless.end();
}

}  // namespace

/// Receives the module's calls. It lives as long as the module's code can run, which may be longer than the Library.
struct Library::Endpoint {
  std::uint32_t serve(std::uint32_t operation, wire::Text message, std::string& answer) noexcept;

  static std::uint32_t on_call(void* endpoint, std::uint32_t operation, reeve_bytes message, reeve_sink sink) noexcept {
    std::string answer;
    const std::uint32_t status = static_cast<Endpoint*>(endpoint)->serve(operation, wire::text_of(message), answer);
    sink.append(sink.state, wire::bytes_of(answer));
    return status;
  }

  /// Frees the leases and other resources that a process held when it ended.
  void forget_handles() {
    if (const Gate::Pass pass = calls.try_enter()) library->handles_.clear();
  }

  reeve_host table{sizeof(reeve_host), this, on_call};
  Library* library = nullptr;
  Gate calls;
  Logger log;
};

std::shared_ptr<Library> Library::load(loader::StagedLibrary staged, ApplicationContext& context,
                                       HostCallHandler host) {
  auto library = std::make_shared<Library>(std::move(staged), context, std::move(host));
  if (context.process != nullptr) return library;
  library->self_ = library;
  if (threads::Worker* worker = threads::Worker::current()) worker->pin(library->self_);
  return library;
}

Library::Library(loader::StagedLibrary staged, ApplicationContext& context, HostCallHandler host)
    : context_(context),
      mapped_libraries_(context.services.mapped_libraries),
      host_(std::move(host)),
      endpoint_(std::make_shared<Endpoint>()),
      name_(staged.display_name()),
      application_(context.application),
      version_(context.version) {
  endpoint_->library = this;
  endpoint_->log = context.log;
  const host::ModuleCallScope call_scope{{application_, version_, true, name_}};
  try {
    transport_ = context.process == nullptr ? load_in_this_process(std::move(staged), endpoint_->table)
                                            : load_in_process(*context.process, std::move(staged),
                                                              {std::bind_front(&Endpoint::serve, endpoint_),
                                                               std::bind_front(&Endpoint::forget_handles, endpoint_)});
  } catch (const std::exception&) {
    endpoint_->calls.drain();
    throw;
  }
}

Library::~Library() {
  const host::ModuleCallScope call_scope{{application_, version_, false, name_}};
  mapped_libraries_.closed(this, transport_->close() ? nullptr : endpoint_);
}

std::string_view Library::keep_name(const std::string& component) {
  const Lock lock{mutex_};
  return *component_names_.insert(component).first;
}

std::string Library::send(std::uint32_t operation, wire::Text message, std::string_view component) {
  if (threads::Worker* worker = threads::Worker::current(); worker != nullptr && self_) worker->pin(self_);
  const host::CallInfo info{application_, version_, context_.state.is_starting(), component, operation, message};
  const host::ModuleCallScope call_scope{info};
  const ActiveCallScope active_call{context_.process == nullptr ? &info : nullptr};
  std::string answer;
  std::uint32_t status = REEVE_OK;
  try {
    status = transport_->call(info, answer);
  } catch (const ProcessFailure&) {
    endpoint_->forget_handles();  // a call that was still being served may have added a handle since the crash
    if (is_needless_after_crash(operation)) return {};
    throw;
  }
  if (!info.is_starting) context_.state.note_answer();
  if (status == REEVE_OK) return answer;
  if (status == REEVE_UNKNOWN_OPERATION) {
    throw Failure{status, fmt::format("{} does not know operation {}", name(), operation)};
  }
  throw Failure{status, wire::Reader{answer}.next<std::string>()};
}

void Library::retire() {
  endpoint_->calls.drain();
  handles_.close();
  if (!self_) return;
  mapped_libraries_.unloading({application_, version_, name(), this});
  context_.services.workers.retire_holders(this);
  self_.reset();
}

std::uint32_t Library::Endpoint::serve(std::uint32_t operation, wire::Text message, std::string& answer) noexcept {
  try {
    wire::Reader fields{message};
    if (const Gate::Pass pass = calls.try_enter()) {
      Call call{*library, operation, fields, answer};
      return library->route(call) ? REEVE_OK : REEVE_UNKNOWN_OPERATION;
    }
    if (operation != REEVE_LOG) throw Failure{REEVE_REJECTED, "the application is stopped"};
    // A static's destructor may still have something to say, and a throw there would end the process.
    const auto [handle, level, category, text] = fields.read<wire::Number, LogLevel, wire::Text, wire::Text>();
    log.write(std::clamp(level, LogLevel::debug, LogLevel::error), text);
    return REEVE_OK;
  } catch (const Failure& failure) {
    answer = wire::pack(failure.what());
    return failure.status();
  } catch (const resources::DataError& error) {
    answer = wire::pack(error.what(), error.sql_state());
    return REEVE_DATABASE_ERROR;
  } catch (const std::exception& error) {
    answer = wire::pack(error.what());
    return REEVE_FAILED;
  }
}

bool Library::route(Call& call) {
  const auto handle = call.message.next<wire::Number>();
  if (handle == 0) return host_(call);
  if (call.operation != REEVE_FORGET) return handles_.get(handle)->receive(call);
  handles_.remove(handle);
  return true;
}

ObjectRef ModuleObject::adopt(Call& call) {
  const auto handle = call.message.next<wire::Number>();
  if (handle == 0) throw Failure{REEVE_FAILED, "the module handed over no object"};
  const host::CallInfo* maker = host::ModuleCallScope::innermost();
  return std::make_shared<ModuleObject>(call.library, handle, maker != nullptr ? maker->component : "");
}

ModuleObject::~ModuleObject() {
  try {
    const threads::Worker* worker = threads::Worker::current();
    if (worker != nullptr && worker->executor() != nullptr) {
      const CallScope scope{CallContext{}};  // a destructor runs for no particular caller
      call(REEVE_DESTROY);
    } else {
      library_.context().notify("destroy an object",
                                [successor = std::make_shared<ModuleObject>(library_, handle_, component_)] {});
    }
  } catch (const std::exception& error) {
    library_.context().log.write(LogLevel::error, error.what());
  }
}

}  // namespace reeve::containers
