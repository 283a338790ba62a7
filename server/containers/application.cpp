#include "server/containers/application.hpp"

#include <utility>

#include "server/containers/boundary/application_libraries.hpp"
#include "server/containers/component_check.hpp"
#include "server/containers/web/open/groups.hpp"
#include "server/http/budget.hpp"
#include "server/logging/logging.hpp"
#include "server/threads/dedicated_executor.hpp"
#include "server/threads/self_tuning/work_manager.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::containers {

Application::Application(const Services& services, descriptors::Application descriptor, int version,
                         Dispatcher& dispatcher, std::function<void()> on_crash)
    : descriptor_(std::move(descriptor)),
      owner_(std::make_shared<const accounts::Owner>(accounts::Owner{descriptor_.name, version})),
      context_{.services = services,
               .application = descriptor_.name,
               .version = version,
               .owner = owner_,
               .log = services.logging.logger("app." + descriptor_.name, owner_),
               .dispatcher = dispatcher,
               .http_accounts = services.http_budget.open(*owner_),
               .daemons = std::make_shared<threads::DedicatedExecutor>(
                   services.workers, ThreadFactory{{.group = "daemon", .name_pattern = "daemon-%g"}}, "daemon",
                   descriptor_.name, true),
               .notices = std::make_shared<threads::WorkManager>(services.pool, "notices", *owner_,
                                                                 threads::WorkManagerSettings{.is_essential = true}),
               .sign_ins = std::make_shared<threads::WorkManager>(services.pool, "sign-in", *owner_),
               .groups = services.groups.of(descriptor_.name)},
      on_crash_(std::move(on_crash)) {
  context_.daemons->set_owner(&dispatcher);
  context_.notices->set_owner(&dispatcher);
  context_.sign_ins->set_owner(&dispatcher);
}

void Application::start(const std::filesystem::path& folder, const descriptors::Domain& domain,
                        descriptors::Diagnostics& diagnostics) {
  try {
    ApplicationLibraries libraries{descriptor_, folder, context_.services.staging, diagnostics};
    if (descriptor_.isolation) isolation_.start(libraries.process_command(), [this] { on_process_lost(); });
    const auto host = [this](const Module& module, Call& call) { return host_calls_.receive(module, call); };
    for (const descriptors::Module& module : descriptor_.modules) {
      modules_.emplace_back(context_, module).load(libraries.stage(module), host, diagnostics);
    }
    assemble(diagnostics);
    if (diagnostics.has_errors()) return;

    for (Module& module : modules_) module.start();
    beans_.start(consumers_, domain);
    for (WebModule& module : web_modules_) module.start();
    context_.state.finish_start();
  } catch (const std::exception& error) {
    const std::string cause =
        context_.state.has_crashed() ? "while it was starting, its process " + isolation_.cause() : error.what();
    diagnostics.error({}, cause + isolation_.quote_output());
  }
}

/// The gate for calls stays open. New requests find the executors closed, and wait in the restart queue.
void Application::on_process_lost() {
  consumers_.note_crash(isolation_.crash());
  close_executors();
  context_.open_replies.announce(VersionEnd::crashed);
  context_.data_source_client.cancel();
  on_crash_();
}

void Application::close_executors() {
  timers_.hold();
  timers_.move_to_notices();
  consumers_.stop();
  context_.dispatcher.close();
  context_.sign_ins->close();
  remote_work_.close();
  remote_work_.abandon();
}

void Application::assemble(descriptors::Diagnostics& diagnostics) {
  ClassesByModule classes;
  classes.reserve(modules_.size());
  for (const Module& module : modules_) classes.emplace_back(module.classes());
  for (const descriptors::Name& bean : check_components(descriptor_, classes, diagnostics)) {
    if (!context_.services.beans.rival_for(bean.value, context_.application)) report_missing_bean(bean, diagnostics);
  }
  if (diagnostics.has_errors()) return;

  beans_.assemble(modules_);
  for (const Module& module : modules_) {
    if (module.descriptor().web) web_modules_.emplace_back(module);
  }
}

NameTable<WebModule>::Names Application::routes() {
  NameTable<WebModule>::Names routes;
  for (WebModule& module : web_modules_) routes.emplace(module.context_root(), &module);
  return routes;
}

void Application::activate() {
  consumers_.set_paused(context_.state.in_admin_mode());
  remote_work_.open();
}

void Application::take_over() {
  timers_.release();
  beans_.start_adapters();
}

void Application::set_admin_mode(bool admin_mode) {
  context_.state.set_admin_mode(admin_mode);
  consumers_.set_paused(admin_mode);
  beans_.wake_adapters();
}

void Application::follow_bindings() {
  timers_.follow_bindings();
  consumers_.follow_bindings();
  beans_.wake_adapters();
}

void Application::hold_background() {
  timers_.hold();
  consumers_.stop();
  context_.restart_queue.close();
}

void Application::quiesce() {
  context_.calls.close();
  context_.http_accounts->give_up_floors();
  context_.quotas.give_up_floors();
  context_.open_replies.announce(VersionEnd::draining);
  remote_work_.close();
  hold_background();
  beans_.wake_adapters();
}

void Application::force() {
  // Only the first call cancels statements, since a later one would hit those of the stop hooks. The pass keeps
  // unload() from starting those hooks meanwhile.
  const bool is_first_call = !context_.state.is_forced();
  const Gate::Pass before_stop_hooks = context_.work.try_enter();
  context_.state.force();
  context_.work.close();
  close_executors();
  context_.open_replies.announce(VersionEnd::forced);
  if (is_first_call) context_.data_source_client.cancel();
  if (const std::shared_ptr<Gate> pass = context_.objects.try_enter()) {
    threads::submit_function(context_.daemons, context_.log, "release work",
                             [this, pass] { send_to_modules(REEVE_RELEASE); });
  }
}

void Application::unload(TimePoint release_by) {
  quiesce();
  // Requests may still need the daemon work, so it is not told to stop at once. But a request may also be waiting for
  // work that ends only when it is told to, so the first wait has a deadline.
  drain_calls(release_by);
  send_to_modules(REEVE_RELEASE);
  drain_calls(never);
  timers_.stop();
  context_.work.drain();
  consumers_.wait(never);  // for listeners that the last work attached

  context_.data_source_client.resume();
  for (WebModule& module : web_modules_) module.stop();
  beans_.stop();
  send_to_modules(REEVE_STOP);
  // Stop hooks may have called beans again.
  beans_.stop();
  consumers_.wait(never);
  context_.objects.drain();
  send_to_modules(REEVE_UNREGISTER);
  for (Module& module : modules_) module.retire();
  context_.data_source_client.cancel();
  isolation_.finish();
}

bool Application::drain_calls(TimePoint deadline) {
  return context_.calls.drain(deadline) && consumers_.wait(deadline);
}

void Application::send_to_modules(std::uint32_t operation) {
  for (auto module = modules_.rbegin(); module != modules_.rend(); ++module) module->send_to_libraries(operation);
}

}  // namespace reeve::containers
