// One version of an application, loaded and running: its modules and the containers of their components.
//
//   start() -> activate() -> take_over() -> ... -> quiesce() -> unload()
//
// start() and unload() run application code, which may take any time, so each is called on a worker of its own. A
// failed start must be followed by unload() too. The other functions may be called from any thread once start() has
// succeeded, and only wait_for_timers() blocks.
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
  /// `on_crash` is called when an isolated application's process has ended unasked. It must not block.
  Application(const Services& services, descriptors::Application descriptor, int version, Dispatcher& dispatcher,
              std::function<void()> on_crash);

  const descriptors::Application& descriptor() const { return descriptor_; }
  const ApplicationContext& context() const { return context_; }

  /// Loads the libraries, runs the start hooks and builds the components. It has failed if `diagnostics` has errors.
  void start(const std::filesystem::path& folder, const descriptors::Domain& domain,
             descriptors::Diagnostics& diagnostics);

  /// Its context roots and the global names of its beans. A call by one of these names must first enter gate().
  NameTable<WebModule>::Names routes();
  NameTable<SessionBean>::Names bean_names() { return beans_.published_names(); }
  Gate& gate() { return context_.calls; }

  /// Lets the consumers take messages.
  void activate();

  /// Starts the timers and adapters. They must not run in two versions at once, so the old version is quiesced first.
  void take_over();

  void set_admin_mode(bool admin_mode);

  /// Moves timers, consumers and adapters to their new executors and limits, after a reload.
  void follow_bindings();

  /// Pauses the timers and takes no more messages.
  void hold_background();

  /// Does what hold_background() does, and also takes no more calls. Work that has been accepted goes on.
  void quiesce();

  /// After quiesce(): waits for the timer callbacks that still run.
  void wait_for_timers(TimePoint deadline) const { timers_.wait_for_callbacks(deadline); }

  /// Refuses queued work, sets the stop tokens of running work, and tells running requests that they are cancelled.
  /// Call it only after the version's names have been withdrawn.
  void force();

  /// Waits for all accepted work, destroys the components, runs the stop hooks and closes the libraries. The stop
  /// tokens of work items are set when the calls from outside have ended, or at `release_by` if that comes first.
  void unload(TimePoint release_by);

  /// Means nothing unless the application is isolated.
  Isolation& isolation() { return isolation_; }

  std::vector<ConsumerReport> consumers() const { return consumers_.report(); }
  const Timers& timers() const { return timers_; }
  std::size_t pending_timers() const { return timers_.pending(); }

 private:
  void assemble(descriptors::Diagnostics& diagnostics);
  void on_process_lost();
  void close_executors();
  bool drain_calls(TimePoint deadline);
  void send_to_modules(std::uint32_t operation);

  const descriptors::Application descriptor_;
  const accounts::OwnerRef owner_;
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
