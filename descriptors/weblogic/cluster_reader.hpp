// Reads a `cluster` of config.xml.
#pragma once

#include <filesystem>
#include <optional>

#include "descriptors/model/domain.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

// None for one without a `nats-url`, which is only a name for targets. Relative paths start from `domain_folder`.
std::optional<Cluster> read_cluster(const xml::Element& element, const std::filesystem::path& domain_folder);

// In a cluster, a destination and its error destination must live in the same store.
void check_distributed_destinations(const Domain& domain, Diagnostics& diagnostics);

}  // namespace reeve::descriptors::weblogic
