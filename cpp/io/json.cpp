#include "io/json.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

namespace rsg::io {
namespace {

void write_string(const std::string& value, std::string& out) {
  out += '"';
  for (const char character : value) {
    const auto code = static_cast<unsigned char>(character);
    if (code < 0x20) {
      out += code < 0x10 ? "\\u000" : "\\u001";
      out += "0123456789abcdef"[code % 16];
      continue;
    }
    if (character == '"' || character == '\\') out += '\\';
    out += character;
  }
  out += '"';
}

}  // namespace

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string shown(text.substr(0, longest));
  for (char& character : shown) {
    if (character < ' ' || character > '~') character = '?';
  }
  return text.size() > longest ? shown + "..." : shown;
}

Json::Json(double value) {
  if (!std::isfinite(value)) return;
  std::array<char, 32> digits{};
  char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  value_ = Number{{digits.data(), end}};
}

double Json::number() const {
  std::istringstream in(as<Number>("a number").digits);
  in.imbue(std::locale::classic());
  double value = 0;
  if (!(in >> value)) mismatch("a float64 number");
  return value;
}

template <class Whole>
Whole Json::whole() const {
  const std::string& digits = as<Number>("a whole number").digits;
  const char* const end = digits.data() + digits.size();
  Whole value = 0;
  const auto parsed = std::from_chars(digits.data(), end, value);
  if (parsed.ec != std::errc{} || parsed.ptr != end || digits[0] == '-')
    mismatch("a whole number of 64 bits that is not negative");
  return value;
}

Index Json::count() const { return whole<Index>(); }
std::uint64_t Json::seed() const { return whole<std::uint64_t>(); }

std::vector<Index> Json::counts() const {
  std::vector<Index> values;
  for (const Json& entry : array()) values.push_back(entry.count());
  return values;
}

const Json& Json::operator[](std::string_view key) const {
  const auto found = object().find(key);
  if (found == object().end()) refuse("the entry \"", key, "\" is missing");
  return found->second;
}

void Json::mismatch(const char* wanted) const {
  refuse("expected ", wanted, ", but found ", excerpt(dump()));
}

std::string Json::dump() const {
  std::string out;
  write(out);
  return out;
}

void Json::write(std::string& out) const {
  const auto sequence = [&](char open, char close, const auto& entries, const auto& write_entry) {
    out += open;
    const char* separator = "";
    for (const auto& entry : entries) {
      out += std::exchange(separator, ",");
      write_entry(entry);
    }
    out += close;
  };
  if (is_null()) {
    out += "null";
  } else if (const auto* truth = std::get_if<bool>(&value_)) {
    out += *truth ? "true" : "false";
  } else if (const auto* numeral = std::get_if<Number>(&value_)) {
    out += numeral->digits;
  } else if (is_string()) {
    write_string(string(), out);
  } else if (is_array()) {
    sequence('[', ']', array(), [&](const Json& entry) { entry.write(out); });
  } else {
    sequence('{', '}', object(), [&](const auto& entry) {
      write_string(entry.first, out);
      out += ':';
      entry.second.write(out);
    });
  }
}

}  // namespace rsg::io
