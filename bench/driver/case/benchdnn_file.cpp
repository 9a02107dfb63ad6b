// Cuts benchdnn's batch files into tokens.
#include <algorithm>

#include "bench/driver/case/reader.hpp"

namespace gemm8::driver {
namespace {

constexpr std::string_view kCellSeparators = ",;";

bool is_option(std::string_view token) { return token.starts_with("--"); }

// No element of an option's list starts like this, so a comma before it ends a cell.
bool starts_cell(std::string_view text) {
  return is_option(text) || text.starts_with('"') || text.starts_with('#') ||
         benchdnn::looks_like_problem(text.substr(0, text.find_first_of(" ,;")));
}

// In such a file the commas that end a line are empty cells, and not empty elements of a list.
bool is_spreadsheet(std::string_view text) {
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    line = take_until(line, '#');
    if (lower(line).starts_with("--reset,") || line.find(",--") != std::string_view::npos ||
        line.starts_with('"')) {
      return true;
    }
  }
  return false;
}

// A spreadsheet puts a cell in quotes if it has commas or quotes, and doubles the latter.
std::string take_quoted_cell(std::string_view& line) {
  std::string cell;
  for (line.remove_prefix(1);; line.remove_prefix(1)) {
    cell += take_until(line, '"');
    if (!line.starts_with('"')) return cell;
    cell += '"';
  }
}

// The line with blanks between its cells.
std::string without_cells(std::string_view line) {
  std::string text;
  bool is_in_name = false;
  while (!line.empty()) {
    const size_t separators = std::min(line.find_first_not_of(kCellSeparators), line.size());
    if (separators > 0) {
      const std::string_view run = line.substr(0, separators);
      line.remove_prefix(separators);
      // Between semicolons, a comma belongs to its cell.
      const size_t semicolon = run.find(';');
      if (!is_in_name && semicolon != std::string_view::npos) {
        text.append(run.substr(0, semicolon)).append(" ");
      } else {
        text += !is_in_name && starts_cell(line) ? " " : run;
      }
    } else if (line[0] == '"' && !is_in_name && (text.empty() || text.back() == ' ')) {
      text += take_quoted_cell(line) + ' ';
      line.remove_prefix(std::min(line.find_first_not_of(kCellSeparators), line.size()));
    } else {
      is_in_name ^= line[0] == '"';
      text += line[0];
      line.remove_prefix(1);
    }
  }
  return text;
}

// Whether a '#' inside the token is part of a name, a path or a pattern.
bool may_hold_hash(std::string_view before) {
  const std::string text = lower(before);
  return is_option(text) ? text.starts_with("--batch=") || text.starts_with("--match=")
                         : text.find('n') != std::string::npos &&
                               (is_digit(text[0]) || benchdnn::looks_like_problem(text));
}

// Whether the blank between the two was typed inside one token. Such text is an error in benchdnn,
// so no valid file changes its meaning.
bool continues(std::string_view token, std::string_view next) {
  if (is_option(next) || benchdnn::looks_like_problem(next)) return false;
  if (is_option(token)) return token.ends_with(',') || next.starts_with(',');
  // A name in quotes. Past its limit it is refused anyway, and the counting would grow slow.
  return token.size() < 2 * kMaxNameBytes && std::count(token.begin(), token.end(), '"') % 2 == 1;
}

// Whether the blank stands within sizes, as in "64 x 512 : 512 x 256".
bool is_within_sizes(std::string_view token, std::string_view next) {
  const auto is_sign = [](char c) { return c == 'x' || c == 'X' || c == ':'; };
  return is_digit(token[0]) && token.find_first_not_of("0123456789xX:") == std::string::npos &&
         (is_sign(token.back()) || is_sign(next[0]));
}

// The length of a problem with its name in quotes, which may hold anything; 0 if none starts here.
size_t quoted_problem_size(std::string_view text) {
  const size_t open = text.find_first_of("\" #");
  if (is_option(text) || open == std::string_view::npos || text[open] != '"') return 0;
  const size_t close = text.find('"', open + 1);
  if (close == std::string_view::npos) return 0;
  const size_t end = std::min(text.find(' ', close), text.size());
  // Where the quote was left open, the next one opens the next name.
  const bool opens_another = text.substr(close + 1, end - close - 1).find('"') != std::string::npos;
  return opens_another ? 0 : close + 1;
}

std::vector<std::string> tokens_of(std::string_view line) {
  const std::string text = without_cells(line);
  std::vector<std::string> tokens;
  for (std::string_view rest = trim(text); !rest.empty(); rest = trim(rest)) {
    const size_t quoted = quoted_problem_size(rest);
    std::string_view word = rest.substr(0, rest.find(' ', quoted));
    rest.remove_prefix(word.size());
    const size_t hash = word.find('#', quoted);
    const bool ends_line =
        hash == 0 || (hash != std::string_view::npos && !may_hold_hash(word.substr(0, hash)));
    if (ends_line) word = word.substr(0, hash);
    if (word.empty()) break;
    if (!tokens.empty() && is_within_sizes(tokens.back(), word)) {
      tokens.back().append(word);
    } else if (!tokens.empty() && continues(tokens.back(), word)) {
      tokens.back().append(is_option(tokens.back()) ? "" : " ").append(word);
    } else {
      tokens.emplace_back(word);
    }
    if (ends_line) break;
  }
  return tokens;
}

}  // namespace

bool is_benchdnn_batch(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = trim(take_until(text, '\n'), " \",;");
    if (line.empty() || line[0] == '#') continue;
    const size_t after_digits = line.find_first_not_of("0123456789 ");
    return line[0] == '-' ||
           benchdnn::looks_like_problem(line.substr(0, line.find_first_of(" ,;"))) ||
           (after_digits > 0 && after_digits == line.find_first_of("xX") &&
            after_digits != std::string_view::npos);
  }
  return false;
}

void read_benchdnn_batch(Source& source, Reader& reader) {
  std::string token;  // waits here for its continuation, and for a lone backslash that may follow
  int64_t token_line = 0;
  bool is_open = false;
  const auto finish = [&] {
    try {
      // Empty cells trail a problem; after an option, a comma is an element of its list.
      const std::string_view text = trim(token, token.starts_with('-') ? "" : ",");
      if (!text.empty()) reader.read_token(text, source.name(), token_line);
    } catch (const Mistake& mistake) {
      fail_at(source.name(), token_line, mistake.what());
    }
  };
  const std::string_view padding = is_spreadsheet(source.text()) ? " ,;" : " ";
  for (std::string_view line; source.next_line(line);) {
    for (const std::string& piece : tokens_of(trim(line, padding))) {
      if (!is_open && piece != "\\") {
        finish();
        token.clear();
      }
      if (token.empty()) token_line = source.line_number();
      is_open = piece.ends_with('\\');
      token.append(piece, 0, piece.size() - (is_open ? 1 : 0));
      if (token.size() > kMaxLineBytes) {
        throw Mistake("the continued line is longer than the limit of " +
                      std::to_string(kMaxLineBytes) + " bytes");
      }
    }
  }
  if (is_open) throw Mistake("the file ends after a backslash");
  finish();
}

}  // namespace gemm8::driver
