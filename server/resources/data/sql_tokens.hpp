// Cuts SQL into tokens by PostgreSQL's rules, as far as is needed to tell words from strings and comments.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace reeve::resources {

/// The length of the first token of `text`, which is not empty. A token is a word, a string, a quoted name, a comment,
/// or any other single character. Pass `backslashes_escape` if PostgreSQL has standard_conforming_strings turned off.
std::size_t token_length(std::string_view text, bool backslashes_escape);

/// Whether the character can be a part of a word or a number.
bool is_sql_letter(unsigned char c);

inline bool is_sql_comment(std::string_view token) { return token.starts_with("--") || token.starts_with("/*"); }

std::string in_capitals(std::string_view word);

}  // namespace reeve::resources
