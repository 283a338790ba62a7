// One version of an application, loaded and running: its modules and the containers of their components.
//
//   start() -> activate() -> take_over() -> ... -> quiesce() -> unload()
//
// start() and unload() run application code for as long as it takes, each on a worker of its own; unload() also follows
// a failed start. The rest never blocks, and may be called from any thread once start() has succeeded.
#pragma once

#include <deque>
#include <filesystem>
#include <vector>

#include "descriptors/resolution.hpp"
#include "server/containers/boundary/isolation.hpp"
#include "server/containers/host_calls.hpp"
#include "server/containers/web/web_module.hpp"

namespace reeve::containers {

class Application {
 public:
  /// `on_crash` hears when an isolated application's process has ended unasked. It must not block.
  Application(const Services& services, descriptors::Application descriptor, int version, Dispatcher& dispatcher,
              std::function<void()> on_crash);

  const descriptors::Application& descriptor() const { return descriptor_; }
  const ApplicationContext& context() const { return context_; }

  /// Loads the libraries, runs the start hooks and builds the components. It has failed if `diagnostics` has errors.
  void start(const std::filesystem::path& folder, const descriptors::Resolution& resolution,
             const descriptors::Domain& domain, descriptors::Diagnostics& diagnostics);

  /// The ways in from outside, which are open while gate() is.
  NameTable<WebModule>::Names routes();
  NameTable<SessionBean>::Names bean_names() { return beans_.published_names(); }
  Gate& gate() { return context_.calls; }

  /// Lets the consumers take messages.
  void activate();

  /// Starts what two versions must not do together: timers and adapters.
  void take_over();

  void set_admin_mode(bool admin_mode);

  /// After the dispatcher's bindings or their limits have changed.
  void follow_bindings();

  /// Holds the timers and takes no more messages.
  void hold_background();

  /// The same, and takes no more calls. What has been accepted goes on.
  void quiesce();

  /// After quiesce(): waits for the timer callbacks that still run.
  void wait_for_timers(TimePoint deadline) const { timers_.wait_for_callbacks(deadline); }

  /// Once it is out of service: refuses what is queued, releases work, and tells running requests that they are
  /// cancelled.
  void force();

  /// Waits for all that was accepted, destroys the components, runs the stop hooks and lets the libraries go. Work is
  /// released once the calls from outside have ended, but no later than `release_by`.
  void unload(TimePoint release_by);

  /// Means nothing unless the application is isolated.
  Isolation& isolation() { return isolation_; }

  std::vector<ConsumerReport> consumers() const { return consumers_.report(); }
  std::size_t pending_timers() const { return timers_.pending(); }

 private:
  void assemble(const descriptors::Resolution& resolution, descriptors::Diagnostics& diagnostics);
  void on_process_lost();
  void close_executors();
  bool drain_calls(TimePoint deadline);
  void send_to_modules(std::uint32_t operation);

  const descriptors::Application descriptor_;
  ApplicationContext context_;
  const std::function<void()> on_crash_;
  Isolation isolation_{context_};
  std::deque<Module> modules_;
  Timers timers_{context_};
  Consumers consumers_{context_};
  Beans beans_;
  RemoteWork remote_work_{context_, modules_};
  std::deque<WebModule> web_modules_;
  const HostCalls host_calls_{context_, descriptor_, beans_, timers_, consumers_, remote_work_};
};

}  // namespace reeve::containers
