// Writes and reads the messages of operations.h. The SDK and the server both use it.
#pragma once

#include <bit>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <reeve/abi.h>

namespace reeve::wire {

static_assert(std::endian::native == std::endian::little);

using Number = std::uint64_t;
using Text = std::string_view;

/// A timeout that never passes.
inline constexpr std::chrono::nanoseconds no_timeout{-1};

template <typename T>
concept NumberLike = std::is_integral_v<T> || std::is_enum_v<T>;

template <typename T>
concept PairLike = requires { typename T::first_type; };

/// Appends a number, a duration, a text, both halves of a pair, or a range as a list.
template <typename Field>
void put(std::string& message, const Field& field) {
  if constexpr (NumberLike<Field>) {
    const auto number = static_cast<Number>(field);
    message.append(reinterpret_cast<const char*>(&number), sizeof number);
  } else if constexpr (std::is_convertible_v<Field, std::chrono::nanoseconds>) {
    put(message, std::chrono::nanoseconds{field}.count());
  } else if constexpr (std::is_convertible_v<const Field&, Text>) {
    const Text text = field;
    put(message, text.size());
    message.append(text);
  } else if constexpr (PairLike<Field>) {
    put(message, field.first);
    put(message, field.second);
  } else {
    put(message, Number{0});
    const std::size_t start = message.size();
    for (const auto& item : field) put(message, item);
    const Number length = message.size() - start;
    std::memcpy(&message[start - sizeof length], &length, sizeof length);
  }
}

template <typename... Fields>
void append(std::string& message, const Fields&... fields) {
  (put(message, fields), ...);
}

template <typename... Fields>
std::string pack(const Fields&... fields) {
  std::string message;
  append(message, fields...);
  return message;
}

/// Texts that it returns point into the message.
class Reader {
 public:
  explicit Reader(Text message) : rest_(message) {}

  bool at_end() const { return rest_.empty(); }

  /// Reads what put() wrote for the same type. A list may also be read as a Reader. Throws if it is cut short.
  template <typename Field>
  Field next() {
    if constexpr (NumberLike<Field>) {
      Number number = 0;
      if (!at_end()) std::memcpy(&number, take(sizeof number).data(), sizeof number);
      return static_cast<Field>(number);
    } else if constexpr (std::is_same_v<Field, std::chrono::nanoseconds>) {
      return Field{next<std::int64_t>()};
    } else if constexpr (std::is_constructible_v<Field, Text>) {
      return Field{take(next<Number>())};
    } else if constexpr (PairLike<Field>) {
      return Field{next<std::remove_const_t<typename Field::first_type>>(), next<typename Field::second_type>()};
    } else {
      Field list;
      for (auto items = next<Reader>(); !items.at_end();) {
        list.insert(list.end(), items.next<typename Field::value_type>());
      }
      return list;
    }
  }

  template <typename... Fields>
  std::tuple<Fields...> read() {
    return {next<Fields>()...};
  }

 private:
  Text take(Number size) {
    if (size > rest_.size()) throw std::runtime_error{"a message between server and module is cut short"};
    const Text taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  Text rest_;
};

inline reeve_bytes bytes_of(Text text) { return {text.data(), text.size()}; }

inline Text text_of(reeve_bytes bytes) { return {bytes.data, bytes.size}; }

inline reeve_sink sink_into(std::string& answer) {
  return {&answer,
          [](void* state, reeve_bytes piece) noexcept { static_cast<std::string*>(state)->append(text_of(piece)); }};
}

}  // namespace reeve::wire
