// Tokenising and feature hashing. A cell gives its words, its pairs of neighbouring words, and the
// character n-grams within each word. The hashes are part of the file format.
#pragma once

#include <string_view>

#include "growelm/base/random.hpp"

namespace growelm::GROWELM_SIMD {

// A token's hash. It lies in [2⁵², 2⁵³), so a double holds it, and smaller numbers are free.
using Key = std::uint64_t;
constexpr Key kFirstHash = Key{1} << 52;

Key key_of_cell(std::string_view text);

// One cell's tokens. It is used again for the next cell, to spare allocations.
class Words {
 public:
  struct Word {
    Key key;
    std::string_view text;
  };

  // `text` is UTF-8, and must outlive the words. A word that recurs is listed each time.
  void read(std::string_view text);
  Key pair(std::size_t second) const;
  // The n-grams of one word, with its two ends as characters. They last until the next call.
  const std::vector<Key>& grams(std::string_view word);

  std::vector<Word> words;

 private:
  std::vector<char32_t> characters_;
  std::vector<Key> grams_;
};

// Numbers its distinct keys in the order in which they come. Open addressing.
class KeyIndex {
 public:
  Index size() const { return static_cast<Index>(keys.size()); }
  // −1 if it is absent.
  std::int32_t find(Key key) const { return slots_[slot_of(key)]; }
  std::int32_t add(Key key);
  void clear() { keys.clear(), slots_.assign(256, -1); }

  std::vector<Key> keys;

 private:
  std::size_t slot_of(Key key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = key * 0x9e3779b97f4a7c15 >> 32 & mask;
    while (slots_[slot] >= 0 && keys[slots_[slot]] != key) slot = (slot + 1) & mask;
    return slot;
  }

  std::vector<std::int32_t> slots_ = std::vector<std::int32_t>(16, -1);
};

}  // namespace growelm::GROWELM_SIMD
