// Serves the calls that a module addresses to the server itself: names, the log, waiting, the current exchange.
// Thread-safe.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "descriptors/model/application.hpp"
#include "server/containers/beans/beans.hpp"
#include "server/containers/identity/identity_calls.hpp"
#include "server/containers/messaging/consumers.hpp"
#include "server/containers/module.hpp"
#include "server/containers/telemetry_calls.hpp"
#include "server/containers/work/remote_work.hpp"
#include "server/containers/work/timers.hpp"

namespace reeve::containers {

class HostCalls {
 public:
  HostCalls(ApplicationContext& context, const descriptors::Application& application, Beans& beans, Timers& timers,
            Consumers& consumers, RemoteWork& remote_work)
      : context_(context),
        application_(application),
        beans_(beans),
        timers_(timers),
        consumers_(consumers),
        remote_work_(remote_work) {}

  bool receive(const Module& module, Call& call) const;

 private:
  /// Where names are looked up, in order: the running bean, the module, the application.
  std::vector<const descriptors::Naming*> scopes(const Module& module) const;

  void log(Call& call) const;
  void describe_call(const Call& call) const;
  void look_up(const Module& module, Call& call) const;
  std::string value_of(const Module& module, std::string_view name) const;
  std::string target_of(const Module& module, std::string_view name) const;
  std::shared_ptr<HandleTarget> handle_target_for(const Module& module, std::uint32_t kind,
                                                  const std::string& name) const;

  ApplicationContext& context_;
  const descriptors::Application& application_;
  Beans& beans_;
  mutable IdentityCalls identity_calls_;
  Timers& timers_;
  Consumers& consumers_;
  RemoteWork& remote_work_;
  const TelemetryCalls telemetry_{context_};
};

}  // namespace reeve::containers
