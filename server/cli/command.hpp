// The description of a verb, and a command: one verb with the operands and options that were typed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/object.hpp>

#include "modules/loader/trial_process.hpp"
#include "server/deployment/store/domain_folder.hpp"

namespace reeve::cli {

namespace json = boost::json;

enum ExitCode : std::uint8_t { done = 0, refused = 1, bad_usage = 2, no_server = 3 };

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Command {
  bool has(const std::string& option) const { return options.contains(option); }
  std::optional<std::string> value(const std::string& option) const;
  std::vector<std::string> values(const std::string& option) const;

  /// Empty if the option is not given. Throws UsageError unless it is a number from 0 to `most`.
  std::optional<double> number(const std::string& option, double most) const;

  /// Empty if the option is not given. Throws UsageError.
  std::optional<std::uint16_t> port(const std::string& option = "port") const;

  /// From --domain, else REEVE_DOMAIN, else the current folder. Throws if that is not a domain.
  deployment::DomainFolder domain() const;
  /// Empty if none is named and the current folder is not one.
  std::optional<deployment::DomainFolder> domain_if_any() const;

  std::vector<std::string> operands;
  std::map<std::string, std::vector<std::string>> options;
};

struct Option {
  std::string name;
  std::string_view value;  ///< what it is called in the help; empty for a flag, and ending in "..." if it may repeat
  std::string_view help;
};

struct Verb {
  std::string_view name;      ///< one word or two
  std::string_view operands;  ///< such as "NAME [FILE]"; with "..." the last may repeat
  std::string_view summary;
  std::vector<Option> options;
  /// Returns what --json prints. A reply with an `error`, or a throw, is a refusal.
  json::object (*run)(const Command&);
  /// Turns that reply into the text that is printed without --json.
  std::string (*show)(const json::object&);
  std::string_view details = {};  ///< for the end of its help
};

/// The hidden verb with which the loader tries out a library in a separate process.
inline std::vector<std::string> trial_command() { return {"/proc/self/exe", std::string{loader::trial_verb}}; }

}  // namespace reeve::cli
