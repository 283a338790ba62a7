// Reads the thread pools of one profile. The versions of the threads subsystem differ only in whether a setting is an
// attribute or an element, so one reader takes either.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "descriptors/model/domain.hpp"
#include "descriptors/unique_names.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::jboss {

class PoolReader {
 public:
  PoolReader(std::string profile, int cpus, Diagnostics& diagnostics)
      : profile_(std::move(profile)), cpus_(cpus), diagnostics_(diagnostics) {}

  // Call this first, because a pool may name a factory that is defined after it.
  void read_factories(const xml::Element& subsystem);

  void read_threads(const xml::Element& subsystem);
  void read_jca(const xml::Element& subsystem);
  void read_ejb(const xml::Element& subsystem);

  // Checks the hand-offs, and adds everything to the domain.
  void finish(Domain& domain);

 private:
  void read_pool(const xml::Element& element, const std::optional<Name>& name, PoolKind kind, bool blocking);
  void read_sizes(const xml::Element& element, ThreadPool& pool) const;
  std::optional<int> read_size(const xml::Element& setting, int least, int most) const;

  std::string profile_;
  int cpus_;
  Diagnostics& diagnostics_;
  UniqueNames factory_names_{"thread factory", diagnostics_};
  UniqueNames pool_names_{"thread pool", diagnostics_};
  NamedList<ThreadFactory> factories_;
  std::vector<ThreadPool> pools_;
};

}  // namespace reeve::descriptors::jboss
