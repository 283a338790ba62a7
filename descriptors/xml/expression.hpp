// ${name:default} in a value. A pure function of the text and the environment.
#pragma once

#include <string>
#include <string_view>

#include "descriptors/read.hpp"

namespace reeve::descriptors::xml {

struct Expansion {
  std::string text;
  std::string problem;  // empty when all went well
};

// As in JBoss: ${a,b:default} tries each name, a default may hold expressions, and $${ is a plain ${. The name
// db.port is looked up as it is and then as DB_PORT; env.NAME is NAME. A variable's value is not expanded again.
Expansion expand(std::string_view text, const Environment& environment);

}  // namespace reeve::descriptors::xml
