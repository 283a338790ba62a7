// Finding resources and settings by name.
#pragma once

#include <charconv>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <reeve/detail/boundary.hpp>

namespace reeve::inline v1 {

namespace detail {

template <typename T>
T parse_entry(std::string_view name, std::string_view text) {
  if constexpr (std::is_same_v<T, std::string>) {
    return T{text};
  } else if constexpr (std::is_same_v<T, bool>) {
    if (text == "true" || text == "false") return text == "true";
  } else {
    T number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc{} && end == text.data() + text.size()) return number;
  }
  throw Error{"env-entry '" + std::string{name} + "' holds '" + std::string{text} +
              "', which does not fit the type that was asked for"};
}

}  // namespace detail

/// Finds a WorkManager, TimerManager, Bean, DataSource, Queue or Topic, or an `env-entry` as a std::string, a bool or a
/// number. The name may start with `java:comp/env/`. Throws NotFound, except that an unknown work manager or timer
/// manager is the default one, with a warning in the log.
template <typename T>
T lookup(std::string_view name) {
  if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    const auto answer = detail::call_server(REEVE_LOOKUP, REEVE_VALUE, name);
    return detail::parse_entry<T>(name, std::get<1>(answer.reader().read<wire::Number, wire::Text>()));
  } else {
    constexpr bool must_be_topic = requires { T::must_be_topic; };
    const detail::Answer answer = detail::call_server(REEVE_LOOKUP, T::resource_kind, name, must_be_topic);
    return T{detail::Resource{answer.first<wire::Number>()}};
  }
}

template <typename T>
struct Injected {
  std::string name;
};

/// Use this as an argument when you register a class. Each time the class is built, the name is looked up and the
/// result is passed to its constructor.
template <typename T>
Injected<T> inject(std::string name) {
  return {std::move(name)};
}

}  // namespace reeve::inline v1
