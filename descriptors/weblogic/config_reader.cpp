#include "descriptors/weblogic/config_reader.hpp"

#include <map>
#include <set>

#include <fmt/format.h>

#include "descriptors/jboss/subsystems.hpp"
#include "descriptors/linked_scope.hpp"
#include "descriptors/spelling.hpp"
#include "descriptors/unique_names.hpp"
#include "descriptors/weblogic/cluster_reader.hpp"
#include "descriptors/weblogic/jdbc_reader.hpp"
#include "descriptors/weblogic/resource_readers.hpp"
#include "descriptors/weblogic/scheduling_reader.hpp"
#include "descriptors/weblogic/server_reader.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

class ConfigReader {
 public:
  ConfigReader(const ConfigFolder& folder, const DomainOptions& options, xml::Reader& reader)
      : folder_(folder), options_(options), reader_(reader), diagnostics_(reader.diagnostics()) {}

  Domain read(const Element& root) {
    domain_.name = root.child("name").text_or("");
    refuse_connection_filters(root.child("security-configuration"));
    Scheduling& scheduling = domain_.scheduling;
    SchedulingReader scheduling_reader{Grammar::config, scheduling};
    for (const Element& element : root.children("self-tuning")) {
      element.child("name").ignore();
      scheduling_reader.read(element.strict());
    }
    jboss::read_subsystems(root.children("subsystem"), "", options_.cpus, domain_);
    read_servers(root);
    choose_server(root);
    read_clusters(root);

    std::erase_if(scheduling.work_managers,
                  [&](const auto& item) { return is_targeted_elsewhere("work-manager", item); });
    std::erase_if(scheduling.request_classes,
                  [&](const auto& item) { return is_targeted_elsewhere(element_name(item.kind), item); });
    std::erase_if(scheduling.constraints,
                  [&](const auto& item) { return is_targeted_elsewhere(element_name(item.kind), item); });
    read_resources(root);
    read_deployments(root);

    const LinkedScope checked{{.scope = Scope::domain}, scheduling, nullptr, &domain_, diagnostics_};
    check_handoffs_and_housekeeping();
    return std::move(domain_);
  }

 private:
  struct ResourceEntry {
    std::string name;
    Location location;
    Targets targets;
  };

  void refuse_connection_filters(const Element& security) {
    const std::vector<Element> rules = security.children("connection-filter-rule");
    if (rules.empty()) return;
    diagnostics_.error(rules.front().location(), "<connection-filter-rule> cannot be enforced",
                       "restrict callers with <listen-address> or a firewall, and remove it");
    for (const Element& rule : rules) rule.ignore();
  }

  void read_servers(const Element& root) {
    UniqueNames names{"server", diagnostics_};
    for (const Element& element : root.children("server")) {
      Server server = read_server(element, domain_.thread_factories);
      if (!names.claim({server.name, server.location})) continue;
      target_names_.insert(server.name);
      if (!server.cluster.empty()) target_names_.insert(server.cluster);
      domain_.servers.push_back(std::move(server));
    }
  }

  void read_clusters(const Element& root) {
    UniqueNames names{"cluster", diagnostics_};
    for (const Element& element : root.children("cluster")) {
      target_names_.insert(element.child("name").text_or(""));
      auto cluster = read_cluster(element, folder_.path.parent_path());
      if (!cluster || !names.claim({cluster->name, cluster->location})) continue;
      if (std::ranges::count(domain_.servers, cluster->name, &Server::cluster) == 0) {
        diagnostics_.warning(cluster->location, "no server is in the cluster " + quote(cluster->name),
                             "name it in the <cluster> of each <server> that joins it");
      }
      if (cluster->name == domain_.server.cluster) domain_.cluster = cluster;
      domain_.clusters.push_back(std::move(*cluster));
    }
  }

  void choose_server(const Element& root) {
    const std::vector<Server>& servers = domain_.servers;
    std::vector<std::string> names;
    names.reserve(servers.size());
    for (const Server& server : servers) names.push_back(server.name);
    const std::string choices = names.empty() ? "it has no <server>" : "its servers are " + join(names);

    if (servers.size() == 1) domain_.server = servers.front();
    if (!options_.server) {
      domain_.targets_applied = options_.serving && servers.size() == 1;
      if (options_.serving && servers.size() > 1) {
        diagnostics_.error(root.location(), "the domain has several servers: choose one with --server", choices);
      }
    } else if (const Server* chosen = find_named(servers, *options_.server)) {
      domain_.server = *chosen;
      domain_.targets_applied = true;
    } else {
      diagnostics_.error(root.location(), "the domain has no server " + quote(*options_.server), choices);
    }
  }

  // Checks the item's targets, and records it if they leave the chosen server out.
  template <typename Item>
  bool is_targeted_elsewhere(std::string_view element, const Item& item) {
    for (const std::string& target : item.targets) {
      if (target_names_.contains(target) || diagnostics_.full(Severity::warning)) continue;
      Nearest nearest{target};
      for (const std::string& known : target_names_) nearest.consider(known);
      diagnostics_.warning(item.location,
                           fmt::format("{} {} is targeted at {}, which is no server or cluster of this domain", element,
                                       quote(item.name), quote(target)),
                           target_names_.empty() ? "without a <server>, targets are ignored" : nearest.suggestion());
    }
    if (!domain_.targets_applied || item.targets.empty() || contains(item.targets, domain_.server.name) ||
        contains(item.targets, domain_.server.cluster)) {
      return false;
    }
    domain_.targeted_elsewhere.push_back({std::string{element}, item.name, item.targets});
    return true;
  }

  // The root of the resource's file, if it is wanted on this server and can be read.
  Element open_resource(const Element& element, UniqueNames& names, std::string_view root, ResourceEntry& entry) {
    const auto name = names.admit(element.required("name").nonempty());
    const auto file = element.required("descriptor-file-name").nonempty();
    entry = {name ? name->value : "", element.location(), read_targets(element)};
    if (!name || !file || is_targeted_elsewhere(element.name(), entry)) return reader_.absent();
    const std::filesystem::path path = folder_.path / file->value;
    const std::string shown = folder_.display_name + file->value;
    const SourceRole role = root == "jdbc-data-source" ? SourceRole::confidential : SourceRole::descriptor;
    if (const auto text = options_.resource_text ? options_.resource_text(path) : std::nullopt) {
      return reader_.adopt(xml::parse_bytes(*text, shown, role, diagnostics_), root);
    }
    if (std::error_code error; !std::filesystem::exists(path, error) && !error) {
      diagnostics_.warning(
          file->location,
          fmt::format("there is no file {}, so {} is unavailable", quote(file->value), quote(entry.name)),
          "the path starts from the folder of config.xml");
      return reader_.absent();
    }
    return reader_.adopt(reader_.load(path, shown, role), root);
  }

  void read_resources(const Element& root) {
    ResourceEntry entry;
    UniqueNames sources{"jdbc-system-resource", diagnostics_};
    for (const Element& element : root.children("jdbc-system-resource")) {
      const Element file = open_resource(element, sources, "jdbc-data-source", entry);
      if (!file) continue;
      DataSource source = read_data_source(file, folder_.path.parent_path());
      // The file usually repeats the name that config.xml gives. If it has another, that one finds the source too.
      if (!source.name.empty() && source.name != entry.name && !contains(source.jndi_names, source.name)) {
        source.jndi_names.push_back(source.name);
      }
      source.name = entry.name;
      source.targets = entry.targets;
      domain_.data_sources.push_back(std::move(source));
    }
    UniqueNames modules{"jms-system-resource", diagnostics_};
    for (const Element& element : root.children("jms-system-resource")) {
      read_jms_module(open_resource(element, modules, "weblogic-jms", entry), domain_);
    }
    check_resource_names(domain_, diagnostics_);
    check_distributed_destinations(domain_, diagnostics_);
  }

  void read_deployments(const Element& root) {
    const auto from_domain = [&](const std::string& path) {
      return (folder_.path.parent_path() / path).lexically_normal();
    };
    UniqueNames names{"app-deployment", diagnostics_};
    std::multimap<int, AppDeployment> ordered;
    for (const Element& element : root.children("app-deployment")) {
      const auto name = names.admit(element.required("name").nonempty());
      const auto source = element.required("source-path").nonempty();
      AppDeployment deployment{.location = element.location(), .targets = read_targets(element)};
      element.child("deployment-order").read(deployment.deployment_order, 0);
      element.child("module-type").ignore();
      const Element plan_folder = element.child("plan-dir");
      if (const auto plan = element.child("plan-path").reference()) {
        deployment.plan_path = from_domain(std::filesystem::path{plan_folder.text_or("")} / plan->value);
      } else {
        plan_folder.leave_unused();
      }
      if (!name || !source) continue;
      deployment.name = name->value;
      deployment.source_path = from_domain(source->value);
      const int order = deployment.deployment_order;
      if (!is_targeted_elsewhere("app-deployment", deployment)) ordered.emplace(order, std::move(deployment));
    }
    for (auto& [order, deployment] : ordered) domain_.app_deployments.push_back(std::move(deployment));
  }

  // Checks that the work managers and pools that config.xml itself refers to exist on the chosen server.
  void check_handoffs_and_housekeeping() {
    std::set<std::string_view> known;
    for (const WorkManager& manager : domain_.scheduling.work_managers) known.insert(manager.name);
    for (const ThreadPool& pool : domain_.thread_pools) {
      if (known.contains(pool.name) && find_named(domain_.scheduling.work_managers, pool.name) != nullptr) {
        diagnostics_.warning(pool.location,
                             fmt::format("the work manager {} hides the thread pool of that name", quote(pool.name)));
      }
      known.insert(pool.name);
    }
    for (const ThreadPool& pool : domain_.thread_pools) {
      if (!pool.handoff || known.contains(pool.handoff->value)) continue;
      if (std::string why = why_left_out(&domain_, {"work-manager"}, pool.handoff->value); !why.empty()) {
        diagnostics_.error(pool.handoff->location, "cannot hand off to " + quote(pool.handoff->value), std::move(why));
      }
    }
    const std::vector<Server> chosen{domain_.server};
    for (const Server& server : domain_.targets_applied ? chosen : domain_.servers) {
      const auto& policy = server.housekeeping_dispatch_policy;
      if (!policy || policy->value == "default" || known.contains(policy->value)) continue;
      Nearest nearest{policy->value};
      for (const std::string_view name : known) nearest.consider(name);
      const std::string why = why_left_out(&domain_, {"work-manager"}, policy->value);
      diagnostics_.error(policy->location, "there is no work manager or thread pool " + quote(policy->value),
                         why.empty() ? nearest.suggestion() : why);
    }
  }

  const ConfigFolder& folder_;
  const DomainOptions& options_;
  xml::Reader& reader_;
  Diagnostics& diagnostics_;
  Domain domain_;
  std::set<std::string> target_names_;
};

}  // namespace

Domain read_config(const Element& root, const ConfigFolder& folder, const DomainOptions& options, xml::Reader& reader) {
  return ConfigReader{folder, options, reader}.read(root);
}

}  // namespace reeve::descriptors::weblogic
