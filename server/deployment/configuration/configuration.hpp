// All that the operator has written about a domain, read and checked. `check`, `serve` and `reload` share this code.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/domain.hpp"
#include "descriptors/read.hpp"
#include "server/deployment/store/domain_folder.hpp"
#include "server/http/tls.hpp"
#include "server/resources/users/users.hpp"

namespace reeve::deployment {

/// The bytes of data sources' and JMS modules' files, by path.
using ResourceTexts = std::map<std::string, std::string>;

struct Configuration {
  std::string text;  ///< of config.xml
  ResourceTexts resource_texts;
  descriptors::Domain domain;
  resources::Users users;
  http::CertificateRef certificate;  ///< null without <ssl>
};

using ConfigurationRef = std::shared_ptr<const Configuration>;

/// The options for reading config.xml here, with this machine's number of CPUs for `per-cpu` values.
descriptors::DomainOptions domain_options(std::optional<std::string> server, bool serving);

/// Unless `diagnostics` has errors, a server can apply the result. A text in `pinned` is used instead of the file at
/// its path. Blocks.
ConfigurationRef read_configuration(const DomainFolder& folder, descriptors::DomainOptions options,
                                    descriptors::Diagnostics& diagnostics, const ResourceTexts& pinned = {});

/// Throws, with `consequence` such as "nothing was changed", if there are errors.
void require_no_errors(const descriptors::Diagnostics& diagnostics, std::string_view consequence);

}  // namespace reeve::deployment
