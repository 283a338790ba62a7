#include "server/rehearsal/setup.hpp"

#include <array>
#include <span>
#include <stdexcept>
#include <utility>

#include "descriptors/linked_scope.hpp"
#include "descriptors/scheduling_text.hpp"
#include "server/deployment/configuration/settings.hpp"
#include "server/resources/data/jdbc_url.hpp"

namespace reeve::rehearsal {
namespace {

descriptors::Domain domain_of(const Setup& setup, descriptors::Diagnostics& diagnostics) {
  descriptors::Domain domain{.scheduling = descriptors::read_scheduling_text(setup.scopes.front().text, diagnostics)};
  for (const Setup::DataSource& source : setup.data_sources) {
    domain.data_sources.push_back(
        {.name = source.name, .jndi_names = source.jndi_names, .max_capacity = static_cast<int>(source.max_capacity)});
  }
  for (const std::string& name : setup.named_pools) domain.thread_pools.emplace_back().name = name;
  const descriptors::LinkedScope reports_its_errors{
      {.scope = descriptors::Scope::domain}, domain.scheduling, nullptr, &domain, diagnostics};
  return domain;
}

/// The place of an error is left out, since it is in a text that the operator has not written.
void throw_first_error(const descriptors::Diagnostics& diagnostics) {
  for (const descriptors::Diagnostic& each : diagnostics.sorted()) {
    if (each.severity != descriptors::Severity::error) continue;
    throw std::runtime_error{each.message + (each.suggestion.empty() ? "" : "; " + each.suggestion)};
  }
}

}  // namespace

void set_domain(Setup& setup, const descriptors::Domain& domain) {
  const scheduler::PoolSettings pool = deployment::pool_settings(domain.server);
  setup.max_threads = pool.max_threads;
  setup.shared_capacity = pool.shared_capacity;
  if (setup.scopes.empty()) setup.scopes.emplace_back();
  setup.scopes.front().text = descriptors::scheduling_text(std::array{&domain.scheduling});

  setup.data_sources.clear();
  for (const descriptors::DataSource& source : domain.data_sources) {
    Setup::DataSource& added = setup.data_sources.emplace_back(
        Setup::DataSource{.name = source.name,
                          .jndi_names = source.jndi_names,
                          .max_capacity = static_cast<std::size_t>(source.max_capacity),
                          .reserve_timeout = or_for_ever(source.reserve_timeout),
                          .has_round_trips = resources::driver_name_of(source.url) != "sqlite"});
    if (source.max_waiters) added.max_waiters = static_cast<std::size_t>(*source.max_waiters);
  }
  setup.named_pools.clear();
  for (const descriptors::ThreadPool& pool_definition : domain.thread_pools)
    setup.named_pools.push_back(pool_definition.name);
}

void add_application(Setup& setup, const descriptors::Application& application, const descriptors::Domain& domain) {
  const std::array outer{&application.scheduling, &domain.scheduling};
  setup.scopes.push_back({application.name, "", descriptors::scheduling_text(outer)});
  for (const descriptors::Module& module : application.modules) {
    const std::array scopes{&module.scheduling, outer[0], outer[1]};
    setup.scopes.push_back({application.name, module.name, descriptors::scheduling_text(scopes)});
  }
}

ResolvedSetup::ResolvedSetup(const Setup& setup) {
  descriptors::Diagnostics diagnostics;
  const descriptors::Domain domain = domain_of(setup, diagnostics);
  std::map<std::string, descriptors::Application> applications;
  for (const Setup::Scope& scope : std::span{setup.scopes}.subspan(1)) {
    descriptors::Application& application = applications[scope.application];
    application.name = scope.application;
    descriptors::Scheduling scheduling = descriptors::read_scheduling_text(scope.text, diagnostics);
    if (scope.module.empty()) {
      application.scheduling = std::move(scheduling);
    } else {
      application.modules.push_back({.name = scope.module, .scheduling = std::move(scheduling)});
    }
  }
  for (const auto& [name, application] : applications)
    applications_.try_emplace(name, application, &domain, diagnostics);
  throw_first_error(diagnostics);
}

const descriptors::ResolvedWorkManager* ResolvedSetup::work_manager_of(const Origin& origin) const {
  const auto found = applications_.find(origin.application);
  if (!origin.is_declared || found == applications_.end()) return nullptr;
  return found->second.find(origin.module, origin.dispatch_policy).work_manager;
}

}  // namespace reeve::rehearsal
