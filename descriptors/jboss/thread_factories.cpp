#include "descriptors/jboss/thread_factories.hpp"

#include <sched.h>

#include <charconv>
#include <set>

#include <fmt/format.h>

#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"

namespace reeve::descriptors::jboss {

using xml::Element;

namespace {

std::optional<int> parse_cpu(std::string_view text) {
  text = trim(text);
  int cpu = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), cpu);
  if (error != std::errc{} || stop != text.data() + text.size() || cpu < 0 || cpu >= CPU_SETSIZE) return std::nullopt;
  return cpu;
}

// Empty when the list is not valid.
std::vector<int> parse_cpu_list(std::string_view text) {
  std::set<int> cpus;
  for (const std::string& range : split(text, ',')) {
    const std::size_t dash = range.find('-');
    const auto first = parse_cpu(range.substr(0, dash));
    const auto last = dash == std::string::npos ? first : parse_cpu(range.substr(dash + 1));
    if (!first || !last || *last < *first) return {};
    for (int cpu = *first; cpu <= *last; ++cpu) cpus.insert(cpu);
  }
  return {cpus.begin(), cpus.end()};
}

void check_name_pattern(const Name& pattern, Diagnostics& diagnostics) {
  const std::string& text = pattern.value;
  for (std::size_t at = text.find('%'); at != std::string::npos; at = text.find('%', at + 2)) {
    if (std::string_view{"%tgfiGp"}.find(text[at + 1]) == std::string_view::npos) {
      diagnostics.warning(
          pattern.location,
          fmt::format("the thread name pattern {} has an unknown token, which is left out", quote(text)),
          "the tokens are %t, %g, %f, %i, %G, %p and %%");
      return;
    }
  }
}

}  // namespace

void read_priority_and_affinity(const Element& priority, const Element& affinity, ThreadFactory& factory) {
  if (const auto value = priority.integer(1, 10)) factory.priority = static_cast<int>(*value);
  if (const auto list = affinity.text()) {
    factory.cpu_affinity = parse_cpu_list(*list);
    if (factory.cpu_affinity.empty()) affinity.reject("it must be a list of CPUs", "for example 0,2-3");
  }
}

ThreadFactory read_thread_factory(const Element& element) {
  ThreadFactory factory{.location = element.location(), .group_name = element.attribute("group-name").text_or("")};
  if (const auto pattern = element.attribute("thread-name-pattern").nonempty()) {
    check_name_pattern(*pattern, element.diagnostics());
    factory.thread_name_pattern = pattern->value;
  }
  read_priority_and_affinity(element.attribute("priority"), element.attribute("cpu-affinity"), factory);
  if (const auto size = element.attribute("stack-size").size(64 << 10, 1 << 30)) {
    factory.stack_size = static_cast<std::size_t>(*size);
  }
  element.child("properties").leave_unused();
  return factory;
}

std::optional<ThreadFactory> find_thread_factory(const Element& reference, const NamedList<ThreadFactory>& factories) {
  const auto name = reference.nonempty();
  if (!name) return std::nullopt;
  if (const ThreadFactory* factory = factories.named(name->value)) return *factory;
  if (reference.diagnostics().full(Severity::error)) return std::nullopt;
  reference.diagnostics().error(name->location, "there is no thread factory " + quote(name->value),
                                suggest_among(name->value, factories));
  return std::nullopt;
}

}  // namespace reeve::descriptors::jboss
