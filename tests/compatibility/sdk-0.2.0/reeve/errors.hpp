// What the SDK throws.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace reeve::inline v1 {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A name, a bean's method or a stateful bean's instance does not exist.
class NotFound : public Error {
 public:
  using Error::Error;
};

/// Work, a call or a message was turned away by a limit, or because its application is stopped. A servlet that lets
/// this escape answers 503.
class Rejected : public Error {
 public:
  using Error::Error;
};

/// The wait would never end, because it is part of a cycle of waits. The text names the cycle.
class Deadlock : public Error {
 public:
  using Error::Error;
};

/// The client of a streamed reply has gone. Letting this escape is the usual way to end the handler.
class ClientGone : public Error {
 public:
  using Error::Error;
};

/// Thrown by a handler, a filter or an authenticator to answer with a status. what() is the reply's body, and may be
/// empty to get the module's error page. Nothing is logged.
class HttpError : public Error {
 public:
  explicit HttpError(int status, const std::string& body = {}, std::string content_type = "text/plain; charset=utf-8")
      : Error{body}, status_(status), content_type_(std::move(content_type)) {}

  int status() const { return status_; }
  const std::string& content_type() const { return content_type_; }

 private:
  int status_;
  std::string content_type_;
};

class DatabaseError : public Error {
 public:
  DatabaseError(const std::string& reason, std::string sql_state) : Error{reason}, sql_state_(std::move(sql_state)) {}

  /// Five characters, such as "23505"; empty where the database gives none.
  const std::string& sql_state() const { return sql_state_; }

 private:
  std::string sql_state_;
};

}  // namespace reeve::inline v1
