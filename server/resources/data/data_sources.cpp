#include "server/resources/data/data_sources.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "descriptors/text.hpp"

namespace reeve::resources {

DataSources::DataSources(std::shared_ptr<threads::Executor> background, Logger log)
    : background_(std::move(background)), log_(std::move(log)) {}

void DataSources::check(const std::vector<DataSourceSettings>& sources) {
  std::map<std::string_view, const DataSourceSettings*> owners;
  for (const auto& source : sources) {
    const auto claim = [&](std::string_view name) {
      const auto* owner = owners.emplace(name, &source).first->second;
      if (owner == &source) return;
      throw std::invalid_argument{
          fmt::format("the data sources {} and {} are both called {}", owner->name, source.name, name)};
    };
    claim(source.name);
    for (const auto& name : source.jndi_names) claim(name);
    if (source.max_capacity == 0) {
      throw std::invalid_argument{fmt::format("data source {} needs a max-capacity of at least 1", source.name)};
    }
  }
}

void DataSources::configure(const std::vector<DataSourceSettings>& sources) {
  check(sources);
  Index left_out;
  {
    const Lock lock{mutex_};
    left_out = by_name_;
  }
  Index by_name;
  Index by_jndi_name;
  for (const auto& settings : sources) {
    auto& source = by_name[settings.name];
    if (auto kept = left_out.extract(settings.name)) {
      source = std::move(kept.mapped());
      source->configure(settings);
    } else {
      source = std::make_shared<DataSource>(settings, background_, log_);
    }
    for (const auto& name : settings.jndi_names) by_jndi_name[descriptors::jndi_key(name)] = source;
  }
  {
    const Lock lock{mutex_};
    by_name_.swap(by_name);
    by_jndi_name_.swap(by_jndi_name);
  }
  for (const auto& [name, source] : left_out) source->close();
}

std::shared_ptr<DataSource> DataSources::find(std::string_view name) const {
  const Lock lock{mutex_};
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  const auto found = by_jndi_name_.find(descriptors::jndi_key(name));
  return found != by_jndi_name_.end() ? found->second : nullptr;
}

std::vector<DataSourceStatus> DataSources::status() const {
  const Lock lock{mutex_};
  std::vector<DataSourceStatus> all;
  all.reserve(by_name_.size());
  for (const auto& [name, source] : by_name_) all.push_back(source->status());
  return all;
}

std::vector<accounts::Statement> DataSources::statements() const {
  const Lock lock{mutex_};
  std::vector<accounts::Statement> all;
  all.reserve(by_name_.size());
  for (const auto& [name, source] : by_name_) all.push_back(source->statement());
  return all;
}

}  // namespace reeve::resources
