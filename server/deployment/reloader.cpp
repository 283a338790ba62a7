#include "server/deployment/reloader.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "descriptors/text.hpp"
#include "server/deployment/application_limits.hpp"
#include "server/deployment/offline.hpp"
#include "server/logging/logging.hpp"

namespace reeve::deployment {
namespace {

constexpr std::string_view unchanged = "nothing has changed";

/// Refuses a `config delete` that would move a component to another work manager, or give an application a new problem.
void refuse_if_in_use(const ConfigEdit& edit, const Changes& changes, const descriptors::Diagnostics& of_applications) {
  if (edit.action != ConfigEdit::Action::remove) return;
  // No application has asked for this one by name, and the built-in default takes its place.
  if (edit.kind == descriptors::Kind::work_manager && edit.name == "default") return;
  std::vector<std::string> users;
  users.reserve(changes.moves.size());
  for (const Move& move : changes.moves) users.push_back(fmt::format("{} ({})", move.application, move.component));
  if (users.empty()) {
    for (const auto& each : of_applications.sorted()) users.push_back(each.location.to_string());
  }
  if (users.empty()) return;
  throw std::runtime_error{
      fmt::format("{} {} is in use by {}", element_name(edit.kind), edit.name, descriptors::join(users))};
}

/// A destination's messages and consumers go by its name, so under a new one they would be cut off from the senders.
void check_consumers(Version& version, const descriptors::Domain& domain, descriptors::Diagnostics& diagnostics) {
  for (const containers::ConsumerReport& consumer : version.application().consumers()) {
    if (domain.destinations.named(consumer.destination) != nullptr) continue;
    diagnostics.error(
        {}, fmt::format("{} consumes from {}, which would be gone", consumer.status.label, consumer.destination),
        fmt::format("keep that name, or first let it run empty and stop {}", version.name()));
  }
}

void write_edit(ConfigFile& file, const ConfigEdit& edit, const std::string& text,
                descriptors::Diagnostics& diagnostics) {
  if (const auto kept = file.write(edit, text); !kept.empty()) {
    diagnostics.note({}, "the changes that had not been applied are kept in " + kept.string());
  }
}

/// Compares two texts of config.xml. Errors in `earlier` are ignored, since the change may be what mends them.
Changes compare_texts(const DomainFolder& folder, const std::string& earlier, const std::string& text,
                      descriptors::Diagnostics& diagnostics, descriptors::Diagnostics& of_applications) {
  descriptors::DomainOptions options = domain_options(std::nullopt, false);
  descriptors::Diagnostics not_of_this_change;
  options.config_text = earlier;
  const ConfigurationRef before = read_configuration(folder, options, not_of_this_change);
  options.config_text = text;
  const ConfigurationRef after = read_configuration(folder, options, diagnostics);
  require_no_errors(diagnostics, unchanged);

  Changes changes{.changed = live_changes(*before, *after)};
  for (std::string& line : restart_changes(before->domain, after->domain)) {
    changes.changed.push_back(std::move(line));
  }
  for (const auto& application : applications_of(folder, after->domain, {}, not_of_this_change)) {
    compare_resolutions(application, {}, before->domain, after->domain, changes.moves, of_applications);
  }
  return changes;
}

}  // namespace

struct Reloader::Proposal {
  ConfigurationRef configuration;
  bool dry_run = false;
  ConfigFile& file;
  const ConfigEdit* edit = nullptr;  ///< null for a reload, whose configuration is already in the file
};

Reloader::Reloader(DomainFolder folder, Logging& logging, LifeCycle& life_cycle, std::optional<std::string> server)
    : folder_(std::move(folder)),
      logging_(logging),
      life_cycle_(life_cycle),
      server_(std::move(server)),
      at_start_(life_cycle.configuration()->domain) {}

void Reloader::attach(Follower follower) {
  const Lock lock{mutex_};
  followers_.push_back(std::move(follower));
}

ConfigurationRef Reloader::read(std::string text, descriptors::Diagnostics& diagnostics,
                                const ResourceTexts& pinned) const {
  descriptors::DomainOptions options = domain_options(server_, true);
  options.config_text = std::move(text);
  return read_configuration(folder_, std::move(options), diagnostics, pinned);
}

Changes Reloader::reload(bool dry_run, descriptors::Diagnostics& diagnostics) {
  if (!dry_run) logging_.reopen();
  std::optional<AppDeployments> deployments;
  Changes changes;
  {
    const Lock lock{mutex_};
    ConfigFile file{folder_};
    changes = apply({read(file.text(), diagnostics), dry_run, file}, deployments, diagnostics);
  }
  if (deployments && !dry_run) deployments->finish(diagnostics);
  return changes;
}

Changes Reloader::edit(const ConfigEdit& edit, bool dry_run, descriptors::Diagnostics& diagnostics) {
  std::optional<AppDeployments> deployments;
  Changes changes;
  {
    const Lock lock{mutex_};
    if (auto made = edit_application(life_cycle_, edit, dry_run, diagnostics)) return std::move(*made);
    ConfigFile file{folder_};
    // Edits of the other files wait for a reload.
    const ConfigurationRef running = life_cycle_.configuration();
    descriptors::Diagnostics of_the_file;
    if (edit.action != ConfigEdit::Action::roll_back &&
        (read(file.text(), of_the_file, running->resource_texts)->domain != running->domain ||
         of_the_file.has_errors())) {
      if (file.text() == running->text)
        throw std::runtime_error{"a file that the configuration names has changed: run 'reeve reload' first"};
      throw std::runtime_error{
          "config.xml has been edited since the server read it. 'reeve config diff' shows how, 'reeve reload' "
          "applies that, and 'reeve config rollback' gives it up"};
    }
    changes = apply({read(file.edited(edit), diagnostics, running->resource_texts), dry_run, file, &edit}, deployments,
                    diagnostics);
  }
  if (deployments && !dry_run) deployments->finish(diagnostics);
  return changes;
}

Changes Reloader::apply(const Proposal& proposal, std::optional<AppDeployments>& deployments,
                        descriptors::Diagnostics& diagnostics) {
  require_no_errors(diagnostics, unchanged);
  const ConfigurationRef before = life_cycle_.configuration();
  const Configuration& after = *proposal.configuration;

  // Setting a limit must not redeploy a source that happens to have changed.
  if (proposal.edit == nullptr || proposal.edit->action == ConfigEdit::Action::roll_back) {
    deployments.emplace(life_cycle_, after.domain, diagnostics);
  }
  const std::set<std::string> leaving = deployments ? deployments->leaving() : std::set<std::string>{};

  Changes changes{.changed = live_changes(*before, after), .need_restart = restart_changes(at_start_, after.domain)};
  const auto describe_deployments = [&] {
    if (deployments) std::ranges::move(deployments->describe(), std::back_inserter(changes.changed));
  };
  descriptors::Diagnostics of_applications;
  for (const Deployed& each : life_cycle_.table().all()) {
    if (!each.descriptor || leaving.contains(each.manifest.name)) continue;
    const auto looked_up = each.running ? each.running->executors().policies() : Executors::Policies{};
    compare_resolutions(*each.descriptor, looked_up, before->domain, after.domain, changes.moves, of_applications);
    if (each.running) check_consumers(*each.running, after.domain, of_applications);
  }
  if (proposal.edit != nullptr) refuse_if_in_use(*proposal.edit, changes, of_applications);
  diagnostics.append(of_applications);
  require_no_errors(diagnostics, unchanged);
  if (proposal.dry_run) {
    describe_deployments();
    return changes;
  }

  life_cycle_.reconfigure(proposal.configuration, leaving, diagnostics);
  try {
    if (deployments) deployments->apply(before->domain, diagnostics);
    if (proposal.edit != nullptr) {
      write_edit(proposal.file, *proposal.edit, after.text, diagnostics);
    } else {
      proposal.file.record(after.text);
    }
    proposal.file.record_resources(after.resource_texts);
  } catch (const std::exception&) {
    descriptors::Diagnostics as_it_was;
    life_cycle_.reconfigure(before, leaving, as_it_was);
    if (deployments) deployments->undo();
    throw;
  }
  describe_deployments();
  if (deployments) deployments->commit();
  for (const Follower& follower : followers_) follower(after);
  life_cycle_.log().info("the configuration is applied: {}",
                         changes.changed.empty() ? unchanged : descriptors::join(changes.changed, "; "));
  return changes;
}

void Reloader::reload_users() {
  const Lock lock{mutex_};
  auto next = std::make_shared<Configuration>(*life_cycle_.configuration());
  next->users = resources::read_users(folder_.config());
  descriptors::Diagnostics as_it_was;
  life_cycle_.reconfigure(next, {}, as_it_was);
  for (const Follower& follower : followers_) follower(*next);
}

Changes edit_offline(const DomainFolder& folder, const ConfigEdit& edit, bool dry_run,
                     descriptors::Diagnostics& diagnostics) {
  if (auto made = edit_application_offline(folder, edit, dry_run, diagnostics)) return std::move(*made);
  ConfigFile file{folder};
  const std::string text = file.edited(edit);
  descriptors::Diagnostics of_applications;
  Changes changes = compare_texts(folder, file.text(), text, diagnostics, of_applications);
  refuse_if_in_use(edit, changes, of_applications);
  diagnostics.append(of_applications);
  require_no_errors(diagnostics, unchanged);
  if (!dry_run) write_edit(file, edit, text, diagnostics);
  return changes;
}

Changes compare_offline(const DomainFolder& folder, descriptors::Diagnostics& diagnostics) {
  const ConfigFile file{folder};
  return compare_texts(folder, file.last_applied().value_or(file.text()), file.text(), diagnostics, diagnostics);
}

}  // namespace reeve::deployment
