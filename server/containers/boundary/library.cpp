#include "server/containers/boundary/library.hpp"

#include <utility>

#include "server/containers/boundary/invocation.hpp"
#include "server/containers/boundary/ledger.hpp"
#include "server/resources/data/value.hpp"
#include "server/threads/workers.hpp"

namespace reeve::containers {

/// What the module's pointer to the server points at. It lasts as long as the module's code is mapped.
struct Library::Endpoint {
  reeve_host table{};
  Library* library = nullptr;
  Gate calls;
  Logger log;
};

std::shared_ptr<Library> Library::load(loader::StagedLibrary staged, Context& context, Host host) {
  auto library = std::make_shared<Library>(std::move(staged), context, std::move(host));
  library->self_ = library;
  if (threads::Worker* worker = threads::Worker::current()) worker->pin(library->self_);
  return library;
}

Library::Library(loader::StagedLibrary staged, Context& context, Host host)
    : context_(context),
      ledger_(context.services.ledger),
      host_(std::move(host)),
      endpoint_(std::make_shared<Endpoint>()),
      library_(std::move(staged)) {
  endpoint_->table = {sizeof(reeve_host), endpoint_.get(), on_call};
  endpoint_->library = this;
  endpoint_->log = context.log;
  attachment_ = library_.module().attach(&endpoint_->table);
}

Library::~Library() { ledger_.closed(this, library_.close() ? nullptr : endpoint_); }

std::string Library::send(std::uint32_t operation, wire::Text message) {
  if (threads::Worker* worker = threads::Worker::current()) worker->pin(self_);
  std::string answer;
  const auto status = library_.module().call(attachment_, operation, wire::bytes_of(message), wire::sink_into(answer));
  if (status == REEVE_OK) return answer;
  if (status == REEVE_UNKNOWN_OPERATION) {
    throw Failure{status, fmt::format("{} does not know operation {}", name(), operation)};
  }
  throw Failure{status, wire::Reader{answer}.next<std::string>()};
}

void Library::retire() {
  endpoint_->calls.drain();
  handles_.clear();
  ledger_.unloading({context_.application, context_.version, name(), this});
  context_.services.workers.retire_holders(this);
  self_.reset();
}

std::uint32_t Library::on_call(void* endpoint, std::uint32_t operation, reeve_bytes message, reeve_sink sink) noexcept {
  auto& from = *static_cast<Endpoint*>(endpoint);
  std::string answer;
  std::uint32_t status = REEVE_OK;
  try {
    wire::Reader fields{wire::text_of(message)};
    if (const Gate::Pass pass = from.calls.try_enter()) {
      Call call{*from.library, operation, fields, answer};
      if (!from.library->route(call)) status = REEVE_UNKNOWN_OPERATION;
    } else if (operation == REEVE_LOG) {
      // A static's destructor may still have something to say, and a throw there would end the process.
      const auto [handle, level, category, text] = fields.read<wire::Number, LogLevel, wire::Text, wire::Text>();
      from.log.write(std::clamp(level, LogLevel::debug, LogLevel::error), text);
    } else {
      throw Failure{REEVE_REJECTED, "the application is stopped"};
    }
  } catch (const Failure& failure) {
    status = failure.status();
    answer = wire::pack(failure.what());
  } catch (const resources::DataError& error) {
    status = REEVE_DATABASE_ERROR;
    answer = wire::pack(error.what(), error.sql_state());
  } catch (const std::exception& error) {
    status = REEVE_FAILED;
    answer = wire::pack(error.what());
  }
  sink.append(sink.state, wire::bytes_of(answer));
  return status;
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
  return std::make_shared<ModuleObject>(call.library, handle);
}

ModuleObject::~ModuleObject() {
  try {
    const threads::Worker* worker = threads::Worker::current();
    if (worker != nullptr && worker->executor() != nullptr) {
      const Invocation invocation;
      call(REEVE_DESTROY);
    } else {
      library_.context().notify("destroy an object", [heir = std::make_shared<ModuleObject>(library_, handle_)] {});
    }
  } catch (const std::exception& error) {
    library_.context().log.write(LogLevel::error, error.what());
  }
}

}  // namespace reeve::containers
