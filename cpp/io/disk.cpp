#include "io/disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <memory>

namespace rsg::io {
namespace {

namespace fs = std::filesystem;

constexpr Index most_at_once = Index{1} << 30;  // some systems refuse more
constexpr int most_links = 40;

// Makes a system call, again if a signal interrupts it.
template <class Call>
auto checked(const std::string& path, const Call& call) {
  for (;;) {
    const auto result = call();
    if (result >= 0) return result;
    if (errno != EINTR) throw FileError(errno, path);
  }
}

struct Descriptor {
  explicit Descriptor(int opened) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
  int number;
};

void check_name(const std::string& path) {
  if (path.find('\0') != std::string::npos) refuse("path has a null character");
  if (path.empty()) throw FileError(ENOENT, path);
}

void check_regular(const std::string& path, const struct stat& status) {
  if (S_ISDIR(status.st_mode)) throw FileError(EISDIR, path);
  if (!S_ISREG(status.st_mode)) refuse(path, " is a pipe or a device, not a file");
}

fs::path behind_links(const std::string& path) {
  fs::path target = path;
  for (int links = 0; links < most_links; ++links) {
    std::error_code no_link;
    const fs::path next = fs::read_symlink(target, no_link);
    if (no_link) return target;
    target = target.parent_path() / next;
  }
  throw FileError(ELOOP, path);
}

int create_temporary(const fs::path& folder, fs::path& name) {
  for (Index attempt = 0;; ++attempt) {
    name = folder / text(".rsg-", getpid(), '-', attempt, ".tmp");
    const int number = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (number >= 0 || errno != EEXIST) return number;
  }
}

// Not every file system can sync.
int sync_if_possible(int number) { return fsync(number) == 0 || errno == EINVAL ? 0 : -1; }

}  // namespace

Source open_file(const std::string& path) {
  check_name(path);
  const auto file = std::make_shared<Descriptor>(
      checked(path, [&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK); }));
  struct stat status{};
  checked(path, [&] { return fstat(file->number, &status); });
  check_regular(path, status);
  const auto read = [file, path](Index offset, Index count) {
    std::string bytes(count, '\0');
    for (Index done = 0; done < count;) {
      const Index got = checked(path, [&] {
        return pread(file->number, &bytes[done], smaller(count - done, most_at_once),
                     offset + done);
      });
      if (got == 0) refuse("it was cut short while it was being read");
      done += got;
    }
    return bytes;
  };
  return {status.st_size, read};
}

void write_file(const std::string& path, std::string_view bytes) {
  check_name(path);
  struct stat old{};
  const bool replacing = stat(path.c_str(), &old) == 0;
  if (replacing) {
    check_regular(path, old);
    checked(path, [&] { return access(path.c_str(), W_OK); });
  }
  const fs::path target = behind_links(path);
  const fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
  fs::path temporary;
  const Descriptor file(checked(path, [&] { return create_temporary(folder, temporary); }));
  try {
    if (replacing) fchmod(file.number, old.st_mode & 0777);  // where the file system has modes
    while (!bytes.empty()) {
      bytes.remove_prefix(checked(path, [&] {
        return write(file.number, bytes.data(), smaller(std::ssize(bytes), most_at_once));
      }));
    }
    checked(path, [&] { return sync_if_possible(file.number); });
    checked(path, [&] { return rename(temporary.c_str(), target.c_str()); });
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
  const Descriptor listing(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (listing.number >= 0) checked(path, [&] { return sync_if_possible(listing.number); });
}

}  // namespace rsg::io
