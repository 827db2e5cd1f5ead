#include "growelm/data/words.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr std::size_t kMinGram = 3, kMaxGram = 4;
enum class TokenKind : std::uint64_t { cell = 1, word, pair, gram };

// Fowler, Noll and Vo's 1a, and a final mix.
template <class Units>
Key hash_of(TokenKind kind, const Units* first, std::size_t count) {
  std::uint64_t bits = scramble(static_cast<std::uint64_t>(kind));
  for (std::size_t i = 0; i < count; ++i)
    bits = (bits ^ static_cast<std::make_unsigned_t<Units>>(first[i])) * 0x100000001b3;
  return scramble(bits) >> 12 | kFirstHash;
}

char32_t next_character(std::string_view text, std::size_t& at) {
  char32_t c = static_cast<unsigned char>(text[at++]);
  if (c < 0x80) return c;
  int more = c >= 0xf0 ? 3 : (c >= 0xe0 ? 2 : 1);
  for (c &= 0x3f >> more; more > 0 && at < text.size(); --more) c = c << 6 | (text[at++] & 0x3f);
  return c;
}

enum class Role { separates, joins, stands_alone };

// By Unicode's blocks. Chinese and Japanese have no spaces, so there each character is a word, and
// the pairs are its bigrams. Thai and its like give long words, which their n-grams take apart.
Role role_of(char32_t c) {
  const auto in = [c](char32_t first, char32_t last) { return c >= first && c <= last; };
  if (c < 0x80) return in('a', 'z') || in('0', '9') ? Role::joins : Role::separates;
  if (c < 0xc0 || c == 0x60c || c == 0x61b || c == 0x61f || c == 0x6d4 || in(0x964, 0x965) ||
      in(0x1361, 0x1368) || (in(0x2000, 0x206f) && !in(0x200c, 0x200d)) || in(0x3000, 0x3004) ||
      in(0x3008, 0x3020) || in(0xfe00, 0xfe0f) || c == 0xfeff)
    return Role::separates;
  const bool is_symbol = in(0x20a0, 0x2bff) || in(0x1f000, 0x1faff);
  return is_symbol || in(0x2e80, 0x9fff) || in(0xf900, 0xfaff) || in(0x20000, 0x3ffff)
             ? Role::stands_alone
             : Role::joins;
}

}  // namespace

Key key_of_cell(std::string_view text) {
  return hash_of(TokenKind::cell, text.data(), text.size());
}

void Words::read(std::string_view text) {
  words.clear();
  const auto add = [&](std::size_t first, std::size_t end) {
    if (first < end)
      words.push_back(
          {hash_of(TokenKind::word, &text[first], end - first), text.substr(first, end - first)});
  };
  std::size_t first = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t here = at;
    const Role role = role_of(next_character(text, at));
    if (role == Role::joins) continue;
    add(first, here);
    if (role == Role::stands_alone) add(here, at);
    first = at;
  }
  add(first, text.size());
}

Key Words::pair(std::size_t second) const {
  const Key both[] = {scramble(words[second - 1].key), words[second].key};
  return hash_of(TokenKind::pair, both, 2);
}

const std::vector<Key>& Words::grams(std::string_view word) {
  characters_.assign(1, ' ');
  for (std::size_t at = 0; at < word.size();) characters_.push_back(next_character(word, at));
  characters_.push_back(' ');
  grams_.clear();
  for (std::size_t n = kMinGram; n <= kMaxGram; ++n)
    for (std::size_t first = 0; first + n <= characters_.size(); ++first)
      grams_.push_back(hash_of(TokenKind::gram, &characters_[first], n));
  return grams_;
}

std::int32_t KeyIndex::add(Key key) {
  if (2 * keys.size() >= slots_.size()) {
    slots_.assign(4 * slots_.size(), -1);
    for (std::size_t i = 0; i < keys.size(); ++i)
      slots_[slot_of(keys[i])] = static_cast<std::int32_t>(i);
  }
  std::int32_t& found = slots_[slot_of(key)];
  if (found < 0) found = static_cast<std::int32_t>(keys.size()), keys.push_back(key);
  return found;
}

}  // namespace growelm::GROWELM_SIMD
