// The RealWorld API's conventions: how a body is wrapped, and how an error is written.
#pragma once

#include <cstddef>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include <reeve/reeve.hpp>

namespace conduit {

using Json = nlohmann::json;

/// Returns the body of the reply, or null for none. It throws reeve::HttpError, with a sentence, to refuse.
using Handler = Json (*)(const reeve::Request&);

/// Makes a route's handler that answers with `status` and the JSON, or with an error in the API's form.
std::function<void(reeve::Request&, reeve::Response&)> as_json(Handler handler, int status = 200);

/// The fields of a body such as {"user": {"email": "..."}}. One that is unfit is answered with a 422 that names it.
/// `longest` is in bytes.
class Fields {
 public:
  Fields(const reeve::Request& request, const std::string& wrapper);

  /// Must be there, and not blank.
  std::string required(const std::string& name, std::size_t longest) const;
  /// May be left out, but not blank.
  std::optional<std::string> optional(const std::string& name, std::size_t longest) const;
  /// May be left out or blank. Null counts as blank.
  std::optional<std::string> clearable(const std::string& name, std::size_t longest) const;
  /// An array of at most `most` texts, which may be left out.
  std::vector<std::string> list(const std::string& name, std::size_t most, std::size_t longest) const;

 private:
  Json fields_;
};

}  // namespace conduit
