#include "server/containers/host_calls.hpp"

#include <algorithm>
#include <utility>

#include "server/containers/beans/bean_lookup.hpp"
#include "server/containers/boundary/exchange_scope.hpp"
#include "server/containers/data/data_source_handle.hpp"
#include "server/containers/messaging/destination_handle.hpp"
#include "server/containers/web/open/groups.hpp"
#include "server/containers/work/work.hpp"
#include "server/resources/data/data_sources.hpp"
#include "server/resources/messaging/broker.hpp"

namespace reeve::containers {
namespace {

static_assert(static_cast<int>(LogLevel::debug) == REEVE_LOG_DEBUG &&
              static_cast<int>(LogLevel::error) == REEVE_LOG_ERROR);

void refuse_queue(const resources::Broker& broker, const std::string& name) {
  const auto found = broker.find(name);
  if (!found || found->kind == resources::DestinationKind::topic) return;
  throw Failure{REEVE_NOT_FOUND, fmt::format("the domain has no topic '{}'; that is a queue", name)};
}

}  // namespace

bool HostCalls::receive(const Module& module, Call& call) const {
  switch (call.operation) {
    case REEVE_LOG: log(call); return true;
    case REEVE_DESCRIBE_CALL: describe_call(call); return true;
    case REEVE_LOOKUP: look_up(module, call); return true;
    case REEVE_WAIT: wait_for_jobs(call); return true;
    case REEVE_CHECK_SERVER: return true;
    case REEVE_BROADCAST: context_.groups->broadcast(call.message); return true;
    case REEVE_ISSUE_TOKEN:
    case REEVE_HASH_PASSWORD:
    case REEVE_CHECK_PASSWORD: return identity_calls_.receive(module, call);
    case REEVE_NEXT:
    case REEVE_KEEP_HEADERS:
    case REEVE_READ_BODY:
    case REEVE_SEND_FILE:
    case REEVE_WITHDRAW_REPLY:
    case REEVE_DEFER:
    case REEVE_OPEN_EVENT_STREAM:
    case REEVE_ACCEPT_SOCKET:
    case REEVE_STREAM:
    case REEVE_IS_CANCELLED:
    case REEVE_SESSION_ID:
    case REEVE_SESSION_GET:
    case REEVE_SESSION_SET:
    case REEVE_SESSION_CHANGE_ID:
    case REEVE_SESSION_INVALIDATE: return ExchangeScope::route(call);
    default: return telemetry_.receive(call);
  }
}

void HostCalls::log(Call& call) const {
  const auto [given_level, category, text] = call.message.read<LogLevel, wire::Text, wire::Text>();
  const LogLevel level = std::clamp(given_level, LogLevel::debug, LogLevel::error);
  if (category.empty()) {
    context_.log.write(level, text);
  } else {
    context_.log.write_under(category, level, text);
  }
}

void HostCalls::describe_call(const Call& call) const {
  call.reply(context_.application, CallScope::current_work_manager());
  if (const CallerRef& caller = CallContext::current().caller) {
    call.reply(true, caller->user, caller->groups, caller->tenant);
  }
}

void HostCalls::look_up(const Module& module, Call& call) const {
  constexpr std::string_view prefix = "java:comp/env/";
  auto [kind, name, must_be_topic] = call.message.read<std::uint32_t, wire::Text, bool>();
  if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  if (kind == REEVE_VALUE) {
    call.reply(0, value_of(module, name));
  } else {
    const std::string target = target_of(module, name);
    if (must_be_topic) refuse_queue(context_.services.broker, target);
    Quota::Permit handle = call.library.handles().reserve();
    call.reply(call.library.handles().add(handle_target_for(module, kind, target), std::move(handle)));
  }
}

std::vector<const descriptors::Naming*> HostCalls::scopes(const Module& module) const {
  std::vector<const descriptors::Naming*> all{CallContext::current().naming, &module.descriptor().naming,
                                              &application_.naming};
  std::erase(all, nullptr);
  return all;
}

std::string HostCalls::value_of(const Module& module, std::string_view name) const {
  for (const descriptors::Naming* scope : scopes(module)) {
    const auto entry = std::ranges::find(scope->entries, name, &descriptors::EnvEntry::name);
    if (entry != scope->entries.end()) return entry->value;
  }
  throw Failure{REEVE_NOT_FOUND, fmt::format("module '{}' has no env-entry '{}' with a value", module.name(), name)};
}

std::string HostCalls::target_of(const Module& module, std::string_view name) const {
  for (const descriptors::Naming* scope : scopes(module)) {
    const auto reference = std::ranges::find(scope->references, name, &descriptors::ResourceReference::name);
    if (reference != scope->references.end()) return reference->target.value;
  }
  return std::string{name};
}

std::shared_ptr<HandleTarget> HostCalls::handle_target_for(const Module& module, std::uint32_t kind,
                                                           const std::string& name) const {
  const Services& services = context_.services;
  const auto missing = [&name](std::string_view what) {
    return Failure{REEVE_NOT_FOUND, fmt::format("the domain has no {} '{}'", what, name)};
  };
  switch (kind) {
    case REEVE_WORK_MANAGER:
      return std::make_shared<WorkManagerHandle>(context_.dispatcher, remote_work_, module.name(), name);
    case REEVE_TIMER_MANAGER: return timers_.create_manager(context_.dispatcher.bind(module.name(), name));
    case REEVE_BEAN:
      if (SessionBean* own = beans_.find(module, name)) return std::make_shared<BeanHandle>(*own);
      if (!services.beans.rival_for(name, context_.application) &&
          !services.beans.rival_for(any_bean_of(name), context_.application)) {
        throw no_such_bean(name);
      }
      return std::make_shared<BeanHandle>(name);
    case REEVE_DATA_SOURCE:
      if (!services.data_sources.find(name)) throw missing("data source");
      return std::make_shared<DataSourceHandle>(name);
    case REEVE_DESTINATION:
      if (!services.broker.find(name)) throw missing("queue or topic");
      return std::make_shared<DestinationHandle>(consumers_, name);
    default: throw Failure{REEVE_UNKNOWN_OPERATION, "this server does not know that kind of resource"};
  }
}

}  // namespace reeve::containers
