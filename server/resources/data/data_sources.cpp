#include "server/resources/data/data_sources.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace reeve::resources {

DataSources::DataSources(std::shared_ptr<threads::Executor> background, Logger log)
    : background_(std::move(background)), log_(std::move(log)) {}

void DataSources::check(const std::vector<DataSourceSettings>& sources) {
  descriptors::NamedList<DataSourceSettings> names;
  for (const auto& source : sources) {
    names.add_unique(source, "data sources");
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
  descriptors::NamedList<Entry> directory;
  for (const auto& settings : sources) {
    auto& source = by_name[settings.name];
    if (auto kept = left_out.extract(settings.name)) {
      source = std::move(kept.mapped());
      source->configure(settings);
    } else {
      source = std::make_shared<DataSource>(settings, background_, log_);
    }
    directory.push_back({settings.name, settings.jndi_names, source});
  }
  {
    const Lock lock{mutex_};
    by_name_.swap(by_name);
    std::swap(directory_, directory);
  }
  for (const auto& [name, source] : left_out) source->close();
}

std::shared_ptr<DataSource> DataSources::find(std::string_view name) const {
  const Lock lock{mutex_};
  const Entry* found = directory_.by_any_name(name);
  return found != nullptr ? found->source : nullptr;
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
