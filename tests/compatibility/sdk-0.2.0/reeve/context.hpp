// The application's name, its caller, its settings and its log. These work in any application code.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <reeve/detail/boundary.hpp>

namespace reeve::inline v1 {

namespace detail {

inline std::optional<std::string_view> find_value(const Pairs& pairs, std::string_view name) {
  for (const auto& [key, value] : pairs) {
    if (key == name) return value;
  }
  return std::nullopt;
}

inline void set_value(Pairs& pairs, std::string_view name, std::string_view value) {
  std::pair<std::string, std::string> added{name, value};  // the arguments may point into the pair that goes
  std::erase_if(pairs, [&added](const auto& pair) { return pair.first == added.first; });
  pairs.push_back(std::move(added));
}

}  // namespace detail

/// An authenticated user.
struct Caller {
  std::string user;
  std::vector<std::string> groups{};
  std::string tenant{};  ///< empty unless a token or an authenticator has named one
};

/// The name under which this application is deployed.
inline std::string application_name() { return detail::call_server(REEVE_DESCRIBE_CALL).first<std::string>(); }

/// The work manager or thread pool that the calling code runs under.
inline std::string current_work_manager() {
  return std::get<1>(detail::call_server(REEVE_DESCRIBE_CALL).reader().read<wire::Text, std::string>());
}

/// On whose behalf the calling code runs. Work and bean calls inherit it. Empty for an anonymous caller.
inline std::optional<Caller> current_caller() {
  const auto answer = detail::call_server(REEVE_DESCRIBE_CALL);
  auto [application, work_manager, proven, user, groups, tenant] =
      answer.reader().read<wire::Text, wire::Text, bool, std::string, std::vector<std::string>, std::string>();
  if (!proven) return std::nullopt;
  return Caller{std::move(user), std::move(groups), std::move(tenant)};
}

/// A `context-param` of web.xml.
inline std::optional<std::string_view> context_parameter(std::string_view name) {
  return detail::find_value(detail::attachment().context_parameters, name);
}

/// The name and parameters with which a descriptor declares a component.
class Config {
 public:
  Config(std::string name, detail::Pairs parameters) : name_(std::move(name)), parameters_(std::move(parameters)) {}

  /// The `servlet-name` or `ejb-name`.
  const std::string& name() const { return name_; }

  /// A servlet's `init-param`, or a message-driven bean's `activation-config-property`.
  std::optional<std::string_view> parameter(std::string_view name) const {
    return detail::find_value(parameters_, name);
  }

 private:
  std::string name_;
  detail::Pairs parameters_;
};

/// Writes to the server's log under the category `app.APPLICATION`, or `app.APPLICATION.CATEGORY`.
class Logger {
 public:
  explicit Logger(std::string category = {}) : category_(std::move(category)) {}

  void debug(std::string_view text) const { write(REEVE_LOG_DEBUG, text); }
  void info(std::string_view text) const { write(REEVE_LOG_INFO, text); }
  void warn(std::string_view text) const { write(REEVE_LOG_WARN, text); }
  void error(std::string_view text) const { write(REEVE_LOG_ERROR, text); }

 private:
  void write(reeve_log_level level, std::string_view text) const {
    detail::call_server(REEVE_LOG, level, category_, text);
  }

  std::string category_;
};

inline Logger logger(std::string category = {}) { return Logger{std::move(category)}; }

}  // namespace reeve::inline v1
