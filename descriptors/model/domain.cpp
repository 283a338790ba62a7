#include "descriptors/model/domain.hpp"

#include "descriptors/text.hpp"

namespace reeve::descriptors {
namespace {

template <typename Resource>
const Resource* find_resource(const std::vector<Resource>& resources, std::string_view wanted) {
  if (const Resource* named = find_named(resources, wanted)) return named;
  for (const Resource& resource : resources) {
    for (const std::string& jndi_name : resource.jndi_names) {
      // In WebLogic's JNDI tree, jdbc.orders and jdbc/orders are one name.
      const auto alike = [](char a, char b) { return a == b || (a == '.' && b == '/') || (a == '/' && b == '.'); };
      if (std::ranges::equal(jndi_name, wanted, alike)) return &resource;
    }
  }
  return nullptr;
}

}  // namespace

const DataSource* Domain::find_data_source(std::string_view wanted) const {
  return find_resource(data_sources, wanted);
}

const Destination* Domain::find_destination(std::string_view wanted) const {
  return find_resource(destinations, wanted);
}

const ConnectionFactory* Domain::find_connection_factory(std::string_view wanted) const {
  return find_resource(connection_factories, wanted);
}

}  // namespace reeve::descriptors
