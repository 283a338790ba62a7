#include "server/cli/standalone.hpp"

#include <map>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "descriptors/xml/document.hpp"
#include "server/cli/embedded_files.hpp"
#include "server/cli/serving.hpp"
#include "server/cli/temporary_folder.hpp"
#include "server/deployment/store/application_store.hpp"
#include "server/support/files.hpp"

namespace reeve::cli {
namespace {

namespace fs = std::filesystem;

std::vector<descriptors::AppDeployment> deployments_of(const std::vector<std::string>& paths) {
  std::vector<descriptors::AppDeployment> deployments;
  for (const std::string& path : paths) {
    if (path.empty() || !fs::exists(path)) throw std::runtime_error{"there is no " + descriptors::quote(path)};
    const fs::path source = fs::absolute(path).lexically_normal();
    const std::string name = deployment::default_application_name(source);
    deployment::ApplicationStore::check_new_name(name);
    if (descriptors::find_named(deployments, name) != nullptr) {
      throw std::runtime_error{
          fmt::format("two applications would be called {}: rename one", descriptors::quote(name))};
    }
    deployments.push_back({.name = name, .source_path = source});
  }
  return deployments;
}

/// The default domain, read from the files that are built into this program.
descriptors::Domain read_default_domain(const fs::path& root) {
  std::map<fs::path, std::string> texts;
  for (const auto& [path, text] : default_domain()) texts[root / "config" / path] = text;
  descriptors::Diagnostics none;
  return descriptors::read_domain(root,
                                  {.config_text = texts.at(root / "config/config.xml"),
                                   .resource_text = [&texts](const fs::path& file) { return texts.at(file); }},
                                  none);
}

/// A resource that is declared counts even if its file is missing, so that the default never stands in for it.
bool declares(const std::string& config_text, std::string_view element) {
  descriptors::Diagnostics reported_when_it_is_read;
  const auto root =
      descriptors::xml::parse_bytes(config_text, "", descriptors::SourceRole::descriptor, reported_when_it_is_read);
  return root && root->find(element) != nullptr;
}

/// Gives `root` a configuration: a link to `config`, or else the default files.
void choose_config(const fs::path& root, const std::optional<fs::path>& config) {
  using deployment::DomainFolder;
  // A server that is running here must not have its configuration changed.
  const UniqueFd lock = DomainFolder::is_domain(root) ? take_domain(DomainFolder{root}) : UniqueFd{};
  fs::remove(DomainFolder::config_link(root));
  if (config) {
    create_symlink(*config, DomainFolder::config_link(root));
  } else if (!DomainFolder::is_domain(root)) {
    // config.xml comes first in the list. It is written last, since it is what makes the folder a domain.
    for (auto file = default_domain().rbegin(); file != default_domain().rend(); ++file) {
      create_directories((root / "config" / file->path).parent_path());
      write_file_atomically(root / "config" / file->path, file->text);
    }
  }
}

}  // namespace

deployment::DomainFolder open_standalone(const StandaloneDomain& wanted) {
  const std::vector<descriptors::AppDeployment> deployments = deployments_of(wanted.applications);
  const std::optional<fs::path> config =
      wanted.config ? std::optional{absolute(*wanted.config).lexically_normal()} : std::nullopt;
  if (config && !is_regular_file(*config)) throw std::runtime_error{"there is no file " + config->string()};
  create_directories(wanted.root);
  const fs::path root = canonical(wanted.root);
  if (!allows_libraries(root)) {
    throw std::runtime_error{root.string() + " is mounted noexec, so no library could be loaded from it"};
  }
  choose_config(root, config);

  const auto overrides = [wanted, deployments, config, root](descriptors::Domain& domain,
                                                             const std::string& config_text) {
    const descriptors::Domain defaults = read_default_domain(root);
    if (config ? !declares(config_text, "jdbc-system-resource") : wanted.database_url.has_value()) {
      descriptors::DataSource source = defaults.data_sources.at(0);
      source.url = wanted.database_url.value_or(source.url);
      domain.data_sources = {};
      domain.data_sources.push_back(std::move(source));
    }
    if (config && !declares(config_text, "jms-system-resource")) domain.destinations = defaults.destinations;
    for (const descriptors::AppDeployment& element : deployments) {
      if (descriptors::find_named(domain.app_deployments, element.name) != nullptr) {
        throw std::runtime_error{element.name + " is also an app-deployment of the configuration: give it only once"};
      }
      domain.app_deployments.push_back(element);
    }
    wanted.overrides(domain, config_text);
  };
  return deployment::DomainFolder{root, overrides};
}

}  // namespace reeve::cli
