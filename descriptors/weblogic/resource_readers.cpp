#include "descriptors/weblogic/resource_readers.hpp"

#include <chrono>
#include <map>
#include <set>

#include <fmt/format.h>

#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"
#include "descriptors/unique_names.hpp"
#include "descriptors/weblogic/unsupported_jms.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

constexpr std::int64_t long_max = std::numeric_limits<std::int64_t>::max();

std::vector<std::string> read_jndi_names(const Element& element) {
  std::vector<std::string> names = element.texts("jndi-name");
  for (std::string& local : element.texts("local-jndi-name")) {
    if (!contains(names, local)) names.push_back(std::move(local));
  }
  return names;
}

struct DestinationQuota {
  std::optional<std::int64_t> messages;
  std::optional<std::int64_t> bytes;
};

using Quotas = std::map<std::string, DestinationQuota>;

DestinationQuota read_quota(const Element& element) {
  DestinationQuota quota;
  element.child("messages-maximum").read_limit(quota.messages, 0, long_max);
  element.child("bytes-maximum").read_limit(quota.bytes, 0, long_max);
  // That is how WebLogic writes "unlimited".
  if (quota.messages == long_max) quota.messages.reset();
  if (quota.bytes == long_max) quota.bytes.reset();
  return quota;
}

Quotas read_quotas(const Element& root) {
  Quotas quotas;
  UniqueNames names{"quota", root.diagnostics()};
  for (const Element& element : root.children("quota")) {
    const DestinationQuota quota = read_quota(element);
    if (const Element shared = element.child("shared"); shared.boolean().value_or(false)) {
      root.diagnostics().warning(shared.location(),
                                 "a quota is not shared: each destination that names it gets all of it");
    }
    if (const auto name = names.admit(element.required_attribute("name").nonempty()))
      quotas.emplace(name->value, quota);
  }
  return quotas;
}

// The first release ignored WebLogic's elements among these, so a fault in one of them is only a warning.
void read_timing(const Element& overrides, const Element& failure, Destination& destination) {
  constexpr std::int64_t longest = std::chrono::milliseconds{std::chrono::years{100}}.count();
  overrides.child("max-redelivery-delay").read_limit(destination.max_redelivery_delay);
  overrides.lenient().child("time-to-live").read_limit(destination.time_to_live, 1, longest);
  overrides.lenient().child("time-to-deliver").read_limit(destination.time_to_deliver, 0, longest);
  destination.expiration_policy = failure.lenient()
                                      .child("expiration-policy")
                                      .choice<ExpirationPolicy>({{"Discard", ExpirationPolicy::discard},
                                                                 {"Log", ExpirationPolicy::log},
                                                                 {"Redirect", ExpirationPolicy::redirect}})
                                      .value_or(destination.expiration_policy);
}

void check_timing(const Destination& destination, Diagnostics& diagnostics) {
  const auto warn = [&](std::string_view problem) {
    diagnostics.warning(destination.location, fmt::format("{} {}", quote(destination.name), problem));
  };
  if (destination.max_redelivery_delay && destination.max_redelivery_delay < destination.redelivery_delay)
    warn("has a <max-redelivery-delay> below its <redelivery-delay>, so the delay does not grow");
  if (!destination.time_to_live) return;
  if (destination.time_to_live <= destination.time_to_deliver)
    warn("has a <time-to-live> that ends before its <time-to-deliver>, so every message expires");
  if (destination.expiration_policy == ExpirationPolicy::redirect && !destination.error_destination)
    warn("redirects expired messages but has no <error-destination>, so they are logged and dropped");
}

// Settings that a template may give too.
void read_delivery(const Element& element, const Quotas& quotas, Destination& destination) {
  const Element overrides = element.child("delivery-params-overrides");
  overrides.child("redelivery-delay").read_limit(destination.redelivery_delay, 0);
  const Element failure = element.child("delivery-failure-params");
  failure.child("redelivery-limit").read_limit(destination.redelivery_limit, 0);
  if (auto name = failure.child("error-destination").reference()) destination.error_destination = std::move(name);
  read_timing(overrides, failure, destination);
  element.child("maximum-message-size").read_limit(destination.maximum_message_size, 0, long_max);

  element.lenient().child("consumption-paused-at-startup").read(destination.consumption_paused_at_startup);
  element.lenient().child("production-paused-at-startup").read(destination.production_paused_at_startup);
  element.lenient().child("insertion-paused-at-startup").read(destination.insertion_paused_at_startup);

  const Element written = element.child("quota");
  std::optional<DestinationQuota> quota;
  if (written.has_elements()) {
    quota = read_quota(written);
  } else if (const auto name = written.reference()) {
    if (const auto found = quotas.find(name->value); found != quotas.end()) {
      quota = found->second;
    } else {
      written.reject("this module has no quota of that name");
    }
  }
  if (quota) {
    destination.messages_maximum = quota->messages;
    destination.bytes_maximum = quota->bytes;
  }
}

std::vector<Destination> read_destinations(const Element& root) {
  const Quotas quotas = read_quotas(root);
  std::map<std::string, Destination> templates;
  UniqueNames template_names{"template", root.diagnostics()};
  for (const Element& element : root.children("template")) {
    const auto name = template_names.admit(element.required_attribute("name").nonempty());
    if (name) read_delivery(element, quotas, templates[name->value]);
  }

  std::vector<Destination> destinations;
  for (const Element& element :
       root.children({"queue", "topic", "uniform-distributed-queue", "uniform-distributed-topic"})) {
    Destination destination;
    const Element model = element.child("template");
    if (const auto name = model.reference()) {
      if (!templates.contains(name->value)) model.reject("this module has no template of that name");
      destination = templates[name->value];
    }
    destination.location = element.location();
    destination.kind = element.name().ends_with("topic") ? DestinationKind::topic : DestinationKind::queue;
    destination.distributed = element.name().starts_with("uniform-distributed-");
    destination.jndi_names = read_jndi_names(element);
    read_delivery(element, quotas, destination);
    if (const auto name = element.required_attribute("name").nonempty()) {
      destination.name = name->value;
      check_timing(destination, root.diagnostics());
      destinations.push_back(std::move(destination));
    }
  }
  return destinations;
}

void check_error_destinations(std::vector<Destination>& destinations, Diagnostics& diagnostics) {
  std::set<std::string_view> names;
  for (const Destination& destination : destinations) names.insert(destination.name);
  for (Destination& destination : destinations) {
    std::optional<Name>& target = destination.error_destination;
    if (!target) continue;
    if (target->value == destination.name) {
      diagnostics.error(target->location, quote(destination.name) + " cannot be its own error destination");
      target.reset();
    } else if (!names.contains(target->value)) {
      diagnostics.error(target->location, "this module has no destination " + quote(target->value),
                        diagnostics.full(Severity::error) ? "" : suggest_among(target->value, destinations));
      target.reset();
    }
  }
}

}  // namespace

void read_jms_module(const Element& root, Domain& domain) {
  std::vector<Destination> destinations = read_destinations(root);
  check_error_destinations(destinations, root.diagnostics());
  std::ranges::move(destinations, std::back_inserter(domain.destinations));

  for (const Element& element : root.children("connection-factory")) {
    ConnectionFactory factory{.location = element.location(), .jndi_names = read_jndi_names(element)};
    element.child("client-params").child("messages-maximum").read_limit(factory.messages_maximum);
    element.child("default-delivery-params")
        .child("default-redelivery-delay")
        .read(factory.default_redelivery_delay, 0);
    if (const auto name = element.required_attribute("name").nonempty()) {
      factory.name = name->value;
      domain.connection_factories.push_back(std::move(factory));
    }
  }
  report_unsupported_in_jms_module(root);
}

void check_resource_names(const Domain& domain, Diagnostics& diagnostics) {
  UniqueNames jndi_names{"JNDI name", diagnostics};
  const auto check = [&](const auto& resources, std::string_view what) {
    UniqueNames names{what, diagnostics};
    for (const auto& resource : resources) {
      names.claim({resource.name, resource.location});
      std::set<std::string> own;  // a resource may give both spellings of a name
      for (const std::string& name : resource.jndi_names) {
        const std::string key = jndi_key(name);
        if (own.insert(key).second) jndi_names.claim({name, resource.location}, key);
      }
    }
  };
  check(domain.data_sources, "data source");
  check(domain.destinations, "destination");
  check(domain.connection_factories, "connection factory");
}

}  // namespace reeve::descriptors::weblogic
