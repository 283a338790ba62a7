// One bean of ejb-jar.xml and weblogic-ejb-jar.xml, merged, as plain values with their defaults.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "descriptors/model/naming.hpp"
#include "descriptors/model/resources.hpp"
#include "descriptors/model/web.hpp"

namespace reeve::descriptors {

enum class BeanKind : std::uint8_t { stateless, stateful, message_driven };

struct StatefulCache {
  int max_beans_in_cache = 1000;
  std::optional<std::chrono::seconds> idle_timeout = std::chrono::seconds{600};      // until passivation; none: never
  std::optional<std::chrono::seconds> session_timeout = std::chrono::seconds{3600};  // until removal; none: never
};

// How many copies of a distributed topic's message a bean gets in a cluster.
enum class TopicDistribution : std::uint8_t { one_per_application, one_per_server, one_per_server_unless_durable };

struct MessageSource {
  std::optional<Name> destination;  // destination-jndi-name, else destinationLookup, destination or mapped-name
  std::optional<DestinationKind> destination_kind;
  bool durable = false;
  TopicDistribution distribution = TopicDistribution::one_per_application;
  std::optional<Name> connection_factory;
  std::optional<Name> resource_adapter;
  Parameters activation_config;  // every property, as written

  bool wants_copy_on_each_server() const {
    return distribution == TopicDistribution::one_per_server ||
           (distribution == TopicDistribution::one_per_server_unless_durable && !durable);
  }
};

struct Bean {
  std::string name;
  Location location;
  std::string class_name;        // its name, when none is given
  bool declared = true;          // false: only weblogic-ejb-jar.xml names it
  std::optional<BeanKind> kind;  // none: only the library knows
  std::optional<Name> dispatch_policy;
  std::vector<std::string> jndi_names;
  int max_beans_in_free_pool = 1000;
  int initial_beans_in_free_pool = 0;
  StatefulCache cache;
  MessageSource messages;
  Naming naming;
};

}  // namespace reeve::descriptors
