// Databases: leases on pooled connections, statements, rows and transactions.
#pragma once

#include <bit>
#include <charconv>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <reeve/detail/boundary.hpp>

namespace reeve::inline v1 {

/// Marks a parameter as bytes, not text.
struct Blob {
  std::string_view bytes;
};

/// A statement's parameter, or one column of one row.
class Value {
 public:
  Value(std::nullptr_t) {}
  Value(std::nullopt_t) {}
  Value(Blob blob) : type_(REEVE_BLOB), bytes_(blob.bytes) {}
  Value(double real) : type_(REEVE_REAL), bytes_(wire::pack(std::bit_cast<wire::Number>(real))) {}
  template <std::integral Integer>
  Value(Integer integer) : type_(REEVE_INTEGER), bytes_(wire::pack(integer)) {
    static_assert(!std::is_same_v<Integer, char>, "pass a character as text");
    if (std::is_unsigned_v<Integer> && number<std::int64_t>() < 0)
      throw Error{"a parameter is too large for a database's integer"};
  }
  template <std::convertible_to<std::string_view> Text>
  Value(const Text& text) : type_(REEVE_TEXT), bytes_(std::string_view{text}) {}
  template <typename T>
  Value(const std::optional<T>& optional) : Value{optional ? Value{*optional} : Value{nullptr}} {}

  explicit Value(wire::Reader& message) : type_(message.next<std::uint32_t>()), bytes_(message.next<wire::Text>()) {}

  bool is_null() const { return type_ == REEVE_NULL; }

  /// These throw if the value is null, or is not such a number.
  std::int64_t as_integer() const { return type_ == REEVE_INTEGER ? number<std::int64_t>() : parse<std::int64_t>(); }
  double as_double() const {
    return type_ == REEVE_REAL ? std::bit_cast<double>(number<wire::Number>()) : parse<double>();
  }
  std::string as_string() const {
    if (is_null()) throw Error{"the value is NULL"};
    if (type_ == REEVE_INTEGER) return std::to_string(number<std::int64_t>());
    if (type_ != REEVE_REAL) return bytes_;
    std::string digits(32, '\0');
    const auto real = std::bit_cast<double>(number<wire::Number>());
    digits.resize(std::to_chars(digits.data(), digits.data() + digits.size(), real).ptr - digits.data());
    return digits;
  }

  /// For the SDK.
  void pack_into(std::string& message) const { wire::append(message, type_, bytes_); }

 private:
  template <typename Number>
  Number number() const {
    return wire::Reader{bytes_}.next<Number>();
  }

  template <typename Number>
  Number parse() const {
    const std::string text = as_string();
    Number parsed{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), parsed);
    if (error != std::errc{} || end != text.data() + text.size()) throw Error{"'" + text + "' is not such a number"};
    return parsed;
  }

  std::uint32_t type_ = REEVE_NULL;
  std::string bytes_;
};

class Row {
 public:
  Row(std::shared_ptr<const std::vector<std::string>> columns, wire::Reader& values) : columns_(std::move(columns)) {
    while (values_.size() < columns_->size()) values_.emplace_back(values);
  }

  std::size_t size() const { return values_.size(); }
  const Value& operator[](std::size_t column) const { return values_.at(column); }
  const Value& operator[](std::string_view name) const {
    for (std::size_t column = 0; column < size(); ++column) {
      if ((*columns_)[column] == name) return values_[column];
    }
    throw NotFound{"the result has no column '" + std::string{name} + "'"};
  }

 private:
  std::shared_ptr<const std::vector<std::string>> columns_;
  std::vector<Value> values_;
};

/// A statement's whole result.
class Rows {
 public:
  explicit Rows(wire::Reader answer)
      : changed_(answer.next<std::int64_t>()),
        columns_(std::make_shared<const std::vector<std::string>>(answer.next<std::vector<std::string>>())) {
    for (auto values = answer.next<wire::Reader>(); !values.at_end();) rows_.emplace_back(columns_, values);
  }

  /// How many rows the statement inserted, updated or deleted.
  std::int64_t changed() const { return changed_; }
  const std::vector<std::string>& columns() const { return *columns_; }

  bool empty() const { return rows_.empty(); }
  std::size_t size() const { return rows_.size(); }
  const Row& operator[](std::size_t row) const {
    if (row >= size()) throw NotFound{"the result has no row " + std::to_string(row)};
    return rows_[row];
  }
  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }

 private:
  std::int64_t changed_;
  std::shared_ptr<const std::vector<std::string>> columns_;
  std::vector<Row> rows_;
};

namespace detail {

template <typename... Parameters>
std::string pack_parameters(const Parameters&... parameters) {
  std::string values;
  (Value{parameters}.pack_into(values), ...);
  return values;
}

/// For a statement that is put together at run time.
inline std::string pack_parameters(const std::vector<Value>& parameters) {
  std::string values;
  for (const Value& parameter : parameters) parameter.pack_into(values);
  return values;
}

}  // namespace detail

/// Statements that are sent to the database together. All of them take effect, or none.
class Batch {
 public:
  /// Takes the same arguments as execute().
  template <typename... Parameters>
  Batch& add(std::string_view sql, const Parameters&... parameters) {
    wire::append(statements_, sql, detail::pack_parameters(parameters...));
    return *this;
  }

  /// For the SDK.
  std::vector<Rows> run_on(const detail::Resource& resource) const {
    const detail::Answer answer = resource.call(REEVE_EXECUTE_BATCH, statements_);
    std::vector<Rows> results;
    for (wire::Reader each = answer.reader(); !each.at_end();) results.emplace_back(each.next<wire::Reader>());
    return results;
  }

 private:
  std::string statements_;
};

/// Rolled back unless it is committed.
class [[nodiscard]] Transaction {
 public:
  explicit Transaction(detail::Resource lease) : lease_(std::move(lease)) { take(REEVE_BEGIN); }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() {
    try {
      if (open_) rollback();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the server rolls back when the lease ends
    }
  }

  void commit() { take(REEVE_COMMIT); }
  void rollback() { take(REEVE_ROLLBACK); }

 private:
  void take(reeve_transaction_step step) {
    lease_.call(REEVE_TRANSACTION, step);
    open_ = step == REEVE_BEGIN;
  }

  detail::Resource lease_;
  bool open_ = false;
};

/// One connection, returned to its pool when the lease is destroyed.
class Lease {
 public:
  explicit Lease(detail::Resource resource) : resource_(std::move(resource)) {}
  Lease(Lease&&) = default;
  Lease& operator=(Lease&&) = default;

  /// Runs one statement, with a `?` for each parameter. Throws DatabaseError.
  template <typename... Parameters>
  Rows execute(std::string_view sql, const Parameters&... parameters) const {
    return Rows{resource_.call(REEVE_EXECUTE, sql, detail::pack_parameters(parameters...)).reader()};
  }

  /// For a statement that is put together at run time.
  Rows execute(std::string_view sql, const std::vector<Value>& parameters) const {
    return Rows{resource_.call(REEVE_EXECUTE, sql, detail::pack_parameters(parameters)).reader()};
  }

  /// Gives the result of each statement, in order.
  std::vector<Rows> execute(const Batch& batch) const { return batch.run_on(resource_); }

  Transaction begin() const { return Transaction{resource_}; }

 private:
  detail::Resource resource_;
};

/// A pool of connections, from lookup<DataSource>(). Thread-safe.
class DataSource {
 public:
  static constexpr reeve_resource_kind resource_kind = REEVE_DATA_SOURCE;

  explicit DataSource(detail::Resource resource) : resource_(std::move(resource)) {}

  /// Waits for a free connection up to the reserve timeout. Throws DatabaseError, which then lists the holders.
  Lease lease() const { return Lease{detail::Resource{resource_.call(REEVE_LEASE).first<wire::Number>()}}; }

  /// As on a lease, for a statement or a batch that needs no connection before or after it.
  template <typename... Parameters>
  Rows execute(std::string_view sql, const Parameters&... parameters) const {
    return Rows{resource_.call(REEVE_EXECUTE, sql, detail::pack_parameters(parameters...)).reader()};
  }
  std::vector<Rows> execute(const Batch& batch) const { return batch.run_on(resource_); }

  /// "sqlite" or "postgresql", for the statements that must differ between them.
  std::string product() const { return resource_.call(REEVE_DATABASE_PRODUCT).first<std::string>(); }

 private:
  detail::Resource resource_;
};

}  // namespace reeve::inline v1
