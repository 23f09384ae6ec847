// A libFuzzer target for the reader of files. docs/files.md has the command.
#include "mutation.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

// A file in the corpus may turn into its recipe, which reaches the checks behind the checksum.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  auto* const text = reinterpret_cast<char*>(data);
  try {
    if (seed % 2 == 0) return rsg::testing::recipe_of({text, size}).copy(text, most);
  } catch (const std::invalid_argument&) {
    return LLVMFuzzerMutate(data, size, most);
  }
  return LLVMFuzzerMutate(data, size, most);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  rsg::testing::try_as_file_and_as_recipe({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
