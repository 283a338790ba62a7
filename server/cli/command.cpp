#include "server/cli/command.hpp"

#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "descriptors/read.hpp"
#include "descriptors/text.hpp"

namespace reeve::cli {
namespace {

std::optional<std::string> named_domain(const Command& command) {
  auto name = command.has("domain") ? command.value("domain") : descriptors::process_environment("REEVE_DOMAIN");
  return name && !name->empty() ? name : std::nullopt;
}

}  // namespace

std::optional<std::string> Command::value(const std::string& option) const {
  const auto all = values(option);
  return all.empty() ? std::nullopt : std::optional{all.front()};
}

std::vector<std::string> Command::values(const std::string& option) const {
  return has(option) ? options.at(option) : std::vector<std::string>{};
}

std::optional<double> Command::number(const std::string& option, double most) const {
  const auto text = value(option);
  if (!text) return std::nullopt;
  double parsed = 0;
  const char* end = text->data() + text->size();
  const auto result = std::from_chars(text->data(), end, parsed, std::chars_format::fixed);
  if (result.ec == std::errc{} && result.ptr == end && parsed >= 0 && parsed <= most) return parsed;
  throw UsageError{
      fmt::format("--{} takes a number from 0 to {:.0f}, not {}", option, most, descriptors::quote(*text))};
}

std::optional<std::uint16_t> Command::port(const std::string& option) const {
  const auto given = number(option, 65'535);
  if (!given) return std::nullopt;
  if (*given != std::floor(*given)) throw UsageError{fmt::format("--{} takes a whole number", option)};
  return static_cast<std::uint16_t>(*given);
}

deployment::DomainFolder Command::domain() const { return deployment::DomainFolder{named_domain(*this).value_or(".")}; }

std::optional<deployment::DomainFolder> Command::domain_if_any() const {
  if (!named_domain(*this) && !deployment::DomainFolder::is_domain(".")) return std::nullopt;
  return domain();
}

}  // namespace reeve::cli
