// Saving and loading by path, which each operating system does in its own way.
#include <cerrno>
#include <filesystem>
#include <random>
#include <rsg/rsg.hpp>

#include "harness.hpp"

namespace rsg::testing {
namespace {

namespace fs = std::filesystem;

struct Folder {
  Folder() { fs::create_directory(path); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  [[nodiscard]] std::string utf8(const char8_t* name) const {
    const std::u8string joined = (path / name).u8string();
    return {joined.begin(), joined.end()};
  }

  fs::path path = fs::temp_directory_path() / text("rsg-saving-", std::random_device()());
};

std::string bytes_of_network(const rsg_network* net) {
  std::int64_t size = 0;
  rsg_network_save_memory(net, nullptr, 0, &size);
  std::string bytes(size, '\0');
  expect(rsg_network_save_memory(net, bytes.data(), size, &size) == RSG_OK, rsg_last_error());
  return bytes;
}

RSG_TEST(saving, a_file_with_any_letters_in_its_name_is_replaced_whole) {
  const Folder folder;
  const char8_t* name = u8"r\u00e9seau \u7f51.safetensors";
  const std::string path = folder.utf8(name);
  for (const std::int64_t width : {300, 2}) {
    const Network net({5, width, 2});
    expect(rsg_network_save(net.get(), path.c_str()) == RSG_OK, rsg_last_error());
    rsg_network* loaded = nullptr;
    expect(rsg_network_load(path.c_str(), &loaded) == RSG_OK, rsg_last_error());
    const std::string bytes = bytes_of_network(loaded);
    rsg_network_free(loaded);
    expect(bytes == bytes_of_network(net.get()), "another network came back");
    expect(fs::file_size(folder.path / name) == bytes.size(), "the file has another size");
    expect(std::distance(fs::directory_iterator(folder.path), {}) == 1, "a file was left behind");
  }
}

RSG_TEST(saving, errno_says_what_the_system_refused) {
  const Folder folder;
  const Network net({2, 1});
  fs::create_directory(folder.path / "folder");
  for (const auto& [name, cause] : {std::pair{u8"no/file", ENOENT}, {u8"folder", EISDIR}}) {
    const std::string path = folder.utf8(name);
    const bool unsaved =
        rsg_network_save(net.get(), path.c_str()) == RSG_IO_ERROR && errno == cause;
    expect(unsaved, "saving: ", rsg_last_error());
    rsg_network* loaded = nullptr;
    const bool unread = rsg_network_load(path.c_str(), &loaded) == RSG_IO_ERROR && errno == cause;
    expect(unread, "loading: ", rsg_last_error());
  }
}

}  // namespace
}  // namespace rsg::testing
