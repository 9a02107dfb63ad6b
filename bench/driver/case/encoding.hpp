// From bytes to UTF-8, and from any text to what is safe to show.
#pragma once

#include <string>
#include <string_view>

namespace gemm8::driver {

// A byte-order mark names the encoding; without one it is UTF-8. A byte that is invalid there
// becomes the character with its number, so a stray byte never keeps a file from opening.
std::string decode(std::string_view bytes);

// With control characters and bytes that are not UTF-8 written as \xNN.
std::string printable(std::string_view text);

// The prefix and two hexadecimal digits.
std::string hex_escape(std::string_view prefix, char byte);

}  // namespace gemm8::driver
