// ${name:default} in a value. A pure function of the text and the environment.
#pragma once

#include <string>
#include <string_view>

#include "descriptors/read.hpp"

namespace reeve::descriptors::xml {

inline constexpr std::string_view file_prefix = "file:";

struct Expansion {
  std::string text;
  std::string problem;           // empty when all went well
  bool is_file_problem = false;  // the problem is a file that cannot be read, and quotes nothing but its path
};

// As in JBoss: ${a,b:default} tries each name, a default may hold expressions, and $${ is a plain ${. The name
// db.port is looked up as it is and then as DB_PORT; env.NAME is NAME. A variable's value is not expanded again.
//
// ${file:PATH} is the environment's value for the name "file:PATH", where PATH may hold expressions. The environment
// may throw std::runtime_error to say why it has none.
Expansion expand(std::string_view text, const Environment& environment);

}  // namespace reeve::descriptors::xml
