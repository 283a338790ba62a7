#include "server/metrics/own_metrics.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "server/support/utf8.hpp"

namespace reeve::metrics {

/// One meaning of a name. Versions that run side by side share a counter or histogram that they define alike. Otherwise
/// each has a definition of its own, so a version that fails to start leaves the running one's values as they were.
struct Definition {
  OwnMetric metric;
  std::uint64_t generation = 0;  ///< of the latest version that has updated it, or 0 once that has ended
};

using Definitions = std::vector<Definition>;

namespace {

/// Those of Prometheus's client libraries, which suit durations in seconds.
constexpr std::array default_bounds{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0};

[[noreturn]] void refuse_update(const OwnMetrics::Update& update, std::string_view rule) {
  throw std::invalid_argument{
      fmt::format("{} '{}': {}", name_of(update.kind), to_valid_utf8(update.name, longest_metric_name), rule)};
}

void check_value(const OwnMetrics::Update& update) {
  if (!std::isfinite(update.value)) refuse_update(update, "a value must be a finite number");
  if (update.kind == OwnMetricKind::counter && update.value < 0) refuse_update(update, "a counter cannot go down");
}

void check_definition(const OwnMetrics::Update& update) {
  constexpr std::string_view allowed = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";
  const std::string_view name = update.name;
  if (name.empty() || name.size() > longest_metric_name || name.find_first_not_of(allowed) != std::string_view::npos ||
      name.front() == '_' || (name.front() >= '0' && name.front() <= '9')) {
    refuse_update(update,
                  fmt::format("a name is a letter and up to {} letters, digits or '_'", longest_metric_name - 1));
  }
  if (name == "reeve" || name.starts_with("reeve_"))
    refuse_update(update, "names that start with 'reeve_' are the server's");
  // A gauge called `up` would pass for the server's own scrape result in every alert rule.
  if (name == "up" || name.starts_with("scrape_") || name.starts_with("ALERTS")) {
    refuse_update(update, "Prometheus makes series of that name itself");
  }
  for (const std::string_view ending : {"_total", "_count", "_sum", "_bucket"}) {
    if (update.kind == OwnMetricKind::counter || !name.ends_with(ending)) continue;
    refuse_update(update, fmt::format("Prometheus keeps the ending '{}' for the series of other metrics", ending));
  }
  const std::span<const double> bounds = update.bounds;
  if (bounds.size() > most_histogram_bounds ||
      !std::ranges::all_of(bounds, [](double b) { return std::isfinite(b); }) ||
      std::ranges::adjacent_find(bounds, std::greater_equal{}) != bounds.end()) {
    refuse_update(update, fmt::format("its bounds must be at most {} finite numbers, rising", most_histogram_bounds));
  }
}

OwnMetric define(const OwnMetrics::Update& update) {
  check_definition(update);
  OwnMetric metric{.name = std::string{update.name}, .kind = update.kind};
  metric.bounds.assign(update.bounds.begin(), update.bounds.end());
  if (update.kind == OwnMetricKind::histogram) metric.counts.resize(metric.bounds.size() + 1);
  return metric;
}

void apply(const OwnMetrics::Update& update, OwnMetric& metric) {
  metric.value = update.replaces ? update.value : metric.value + update.value;
  if (metric.kind != OwnMetricKind::histogram) return;
  ++metric.counts[static_cast<std::size_t>(std::ranges::lower_bound(metric.bounds, update.value) -
                                           metric.bounds.begin())];
}

/// The one that is reported. There must be at least one.
const Definition& latest_of(const Definitions& definitions) {
  return *std::ranges::max_element(definitions, {}, &Definition::generation);
}

OwnMetric& metric_for(const OwnMetrics::Update& update, std::uint64_t generation, Definitions& definitions) {
  const auto is_alike = [&update](const Definition& each) {
    return each.metric.kind == update.kind && std::ranges::equal(each.metric.bounds, update.bounds);
  };
  if (const auto own = std::ranges::find(definitions, generation, &Definition::generation); own != definitions.end()) {
    if (is_alike(*own)) return own->metric;
    refuse_update(update, own->metric.kind == update.kind
                              ? "it already has other bounds"
                              : fmt::format("it is already a {}", name_of(own->metric.kind)));
  }
  const auto shared = std::ranges::find_if(definitions, is_alike);
  if (shared != definitions.end() && update.kind != OwnMetricKind::gauge) {
    shared->generation = std::max(shared->generation, generation);
    return shared->metric;
  }
  definitions.push_back({define(update), generation});
  std::erase_if(definitions, [](const Definition& each) { return each.generation == 0; });
  return definitions.back().metric;
}

}  // namespace

std::string_view name_of(OwnMetricKind kind) {
  if (kind == OwnMetricKind::counter) return "counter";
  return kind == OwnMetricKind::gauge ? "gauge" : "histogram";
}

struct OwnMetrics::Table {
  /// Gives up a metric that only earlier versions have used, if that is needed to add one.
  bool make_room(std::uint64_t generation) REQUIRES(mutex) {
    if (entries.size() < most_own_metrics) return true;
    const auto is_stale = [generation](const auto& each) { return latest_of(each.second).generation < generation; };
    const auto stale = std::ranges::find_if(entries, is_stale);
    if (stale == entries.end()) return false;
    entries.erase(stale);
    return true;
  }

  std::atomic<std::uint64_t> last_generation{0};
  Mutex mutex;
  std::map<std::string, Definitions, std::less<>> entries GUARDED_BY(mutex);
  std::uint64_t dropped GUARDED_BY(mutex) = 0;
};

OwnMetrics::OwnMetrics(std::shared_ptr<Table> table)
    : table_(std::move(table)), generation_(++table_->last_generation) {}

OwnMetrics::~OwnMetrics() {
  Table& table = *table_;
  const Lock lock{table.mutex};
  for (auto& [name, definitions] : table.entries) {
    const auto own = std::ranges::find(definitions, generation_, &Definition::generation);
    if (own == definitions.end()) continue;
    if (own->metric.kind == OwnMetricKind::gauge || definitions.size() > 1) {
      definitions.erase(own);
    } else {
      own->generation = 0;
    }
  }
  std::erase_if(table.entries, [](const auto& each) { return each.second.empty(); });
}

bool OwnMetrics::update(Update update) {
  if (update.kind == OwnMetricKind::counter && update.name.ends_with("_total")) update.name.remove_suffix(6);
  if (update.kind == OwnMetricKind::histogram && update.bounds.empty()) update.bounds = default_bounds;
  check_value(update);

  Table& table = *table_;
  const Lock lock{table.mutex};
  auto found = table.entries.find(update.name);
  if (found == table.entries.end()) {
    Definitions first{{define(update), generation_}};
    if (!table.make_room(generation_)) {
      ++table.dropped;
      return false;
    }
    found = table.entries.emplace(update.name, std::move(first)).first;
  }
  apply(update, metric_for(update, generation_, found->second));
  return true;
}

OwnMetrics OwnMetricsRegistry::open(const std::string& application) {
  const Lock lock{mutex_};
  std::erase_if(tables_, [](const auto& each) { return each.second.expired(); });
  std::shared_ptr<OwnMetrics::Table> table = tables_[application].lock();
  if (!table) tables_[application] = table = std::make_shared<OwnMetrics::Table>();
  return OwnMetrics{std::move(table)};
}

OwnMetricsStatus OwnMetricsRegistry::status_of(const std::string& application) const {
  std::shared_ptr<OwnMetrics::Table> shared;
  {
    const Lock lock{mutex_};
    if (const auto found = tables_.find(application); found != tables_.end()) shared = found->second.lock();
  }
  if (!shared) return {};
  OwnMetrics::Table& table = *shared;
  const Lock lock{table.mutex};
  OwnMetricsStatus status{.dropped = table.dropped};
  status.metrics.reserve(table.entries.size());
  for (const auto& [name, definitions] : table.entries) status.metrics.push_back(latest_of(definitions).metric);
  return status;
}

}  // namespace reeve::metrics
