#include "server/deployment/configuration/configuration.hpp"

#include <cmath>
#include <stdexcept>

#include "descriptors/xml/document.hpp"
#include "server/deployment/configuration/json_formatter_settings.hpp"
#include "server/deployment/configuration/secret_files.hpp"
#include "server/deployment/configuration/settings.hpp"
#include "server/deployment/store/application_store.hpp"
#include "server/logging/log_pattern.hpp"
#include "server/logging/logging.hpp"
#include "server/resources/data/data_sources.hpp"
#include "server/resources/messaging/broker.hpp"
#include "server/support/files.hpp"
#include "server/threads/self_tuning/sensor.hpp"

namespace reeve::deployment {
namespace {

/// Runs `check`, and reports what it throws as an error at `location`.
template <typename Check>
void report_failure(const descriptors::Location& location, descriptors::Diagnostics& diagnostics, Check check) {
  try {
    check();
  } catch (const std::exception& error) {
    diagnostics.error(location, error.what());
  }
}

void check_settings(const DomainFolder& folder, const descriptors::Domain& domain,
                    descriptors::Diagnostics& diagnostics) {
  for (const descriptors::LogHandler& handler : domain.logging.value_or(descriptors::Logging{}).handlers) {
    const auto error = handler.pattern ? log_pattern_error(handler.pattern->value) : std::nullopt;
    if (error) diagnostics.error(handler.pattern->location, *error);
    check_json_formatter(handler, diagnostics);
  }
  for (const descriptors::DataSource& source : domain.data_sources) {
    const std::string reason = resources::DataSource::unavailable_reason(settings_of(source, folder).connection);
    if (!reason.empty()) {
      diagnostics.warning(source.location, fmt::format("data source '{}' is unavailable: {}", source.name, reason));
    }
  }
  for (const descriptors::AppDeployment& application : domain.app_deployments) {
    report_failure(application.location, diagnostics, [&] { ApplicationStore::check_name(application.name); });
  }
  if (diagnostics.has_errors()) return;

  const descriptors::Location file{"config/config.xml"};
  report_failure(file, diagnostics, [&] { Logging::check(log_settings(domain, folder)); });
  report_failure(file, diagnostics, [&] { resources::DataSources::check(data_source_settings(domain, folder)); });
  report_failure(file, diagnostics, [&] { resources::Broker::check(destination_settings(domain)); });
}

/// Empty for a file that is too large or cannot be read. The descriptor reader then reports why.
std::optional<std::string> read_if_plausible(const std::filesystem::path& file) try {
  return file_size(file) <= descriptors::xml::max_file_size ? std::optional{read_file(file)} : std::nullopt;
} catch (const std::system_error&) {
  return std::nullopt;
}

http::CertificateRef read_certificate(const DomainFolder& folder, const descriptors::Ssl& ssl,
                                      descriptors::Diagnostics& diagnostics) {
  auto certificate = std::make_shared<const http::Certificate>(folder.config_base() / ssl.certificate_file,
                                                               folder.config_base() / ssl.private_key_file);
  if (certificate->has_expired()) {
    diagnostics.warning(ssl.location, "the certificate has expired: " + certificate->summary(),
                        "renew it, and run 'reeve reload'");
  }
  return certificate;
}

}  // namespace

descriptors::DomainOptions domain_options(std::optional<std::string> server, bool serving) {
  return {.server = std::move(server),
          .serving = serving,
          .cpus = static_cast<int>(std::ceil(threads::Sensor{}.usable_cpus()))};
}

ConfigurationRef read_configuration(const DomainFolder& folder, descriptors::DomainOptions options,
                                    descriptors::Diagnostics& diagnostics, const ResourceTexts& pinned) {
  auto configuration = std::make_shared<Configuration>();
  options.resource_text = [&](const std::filesystem::path& file) {
    auto text = pinned.contains(file) ? pinned.at(file) : read_if_plausible(file);
    if (text) configuration->resource_texts[file] = *text;
    return text;
  };
  if (!options.config_text) options.config_text = read_file(folder.config_file());
  configuration->text = *options.config_text;
  options.environment = environment_with_files(folder.config_base());
  configuration->domain =
      descriptors::read_domain(folder.has_own_config() ? folder.root() : folder.config_file(), options, diagnostics);
  if (folder.overrides()) folder.overrides()(configuration->domain, configuration->text);
  check_settings(folder, configuration->domain, diagnostics);
  // Beside a file that `reeve run --config` names, "users" may well be the folder of an application.
  if (folder.has_own_config() || is_regular_file(folder.config() / "users")) {
    report_failure({}, diagnostics, [&] { configuration->users = resources::read_users(folder.config()); });
  }
  if (const auto& ssl = configuration->domain.server.ssl) {
    report_failure(ssl->location, diagnostics,
                   [&] { configuration->certificate = read_certificate(folder, *ssl, diagnostics); });
  }
  return configuration;
}

void require_no_errors(const descriptors::Diagnostics& diagnostics, std::string_view consequence) {
  const std::size_t errors = diagnostics.count(descriptors::Severity::error);
  if (errors > 0)
    throw std::runtime_error{fmt::format("{} error{}, so {}", errors, errors == 1 ? "" : "s", consequence)};
}

}  // namespace reeve::deployment
