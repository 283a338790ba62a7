// Reads thread factories, and references to them.
#pragma once

#include <optional>

#include "descriptors/model/named_list.hpp"
#include "descriptors/model/pools.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::jboss {

// Reads everything but the factory's name.
ThreadFactory read_thread_factory(const xml::Element& element);

void read_priority_and_affinity(const xml::Element& priority, const xml::Element& affinity, ThreadFactory& factory);

// The factory that `reference` names. An unknown one is an error.
std::optional<ThreadFactory> find_thread_factory(const xml::Element& reference,
                                                 const NamedList<ThreadFactory>& factories);

}  // namespace reeve::descriptors::jboss
