// The JSON of file headers. It is strict, ignores the locale, keeps a number's digits as they were
// written, and writes one text for one value: keys in order, and no spaces.
//
// What is not as asked for throws `std::invalid_argument`.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/errors.hpp"

namespace rsg::io {

constexpr int most_nesting = 64;

class Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::map<std::string, Json, std::less<>>;

  Json() = default;  // null
  // NOLINTBEGIN(misc-explicit-constructor): so that values can be written as literals
  Json(bool value) : value_(value) {}
  Json(double value);  // null for infinity, which stands for no limit
  template <std::integral Whole>
  Json(Whole value) : value_(Number{std::to_string(value)}) {}
  Json(const char* value) : value_(std::string(value)) {}
  Json(std::string value) : value_(std::move(value)) {}
  Json(Array value) : value_(std::move(value)) {}
  Json(Object value) : value_(std::move(value)) {}
  // NOLINTEND(misc-explicit-constructor)

  template <class T>
  static Json list(const std::vector<T>& values) {
    return Array(values.begin(), values.end());
  }

  static Json parse(std::string_view text, int nesting = most_nesting);
  [[nodiscard]] std::string dump() const;

  [[nodiscard]] bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  [[nodiscard]] bool is_string() const { return std::holds_alternative<std::string>(value_); }
  [[nodiscard]] bool is_array() const { return std::holds_alternative<Array>(value_); }
  [[nodiscard]] bool is_object() const { return std::holds_alternative<Object>(value_); }

  [[nodiscard]] bool flag() const { return as<bool>("true or false"); }
  [[nodiscard]] double number() const;
  [[nodiscard]] Index count() const;  // a whole number that is not negative
  [[nodiscard]] std::uint64_t seed() const;
  [[nodiscard]] std::vector<Index> counts() const;
  [[nodiscard]] const std::string& string() const { return as<std::string>("a string"); }
  [[nodiscard]] const Array& array() const { return as<Array>("a list"); }
  [[nodiscard]] const Object& object() const { return as<Object>("an object"); }

  [[nodiscard]] bool has(std::string_view key) const { return object().contains(key); }
  const Json& operator[](std::string_view key) const;

 private:
  class Parser;
  struct Number {
    std::string digits;
  };

  template <class T>
  const T& as(const char* wanted) const {
    const T* value = std::get_if<T>(&value_);
    if (value == nullptr) mismatch(wanted);
    return *value;
  }
  template <class Whole>
  Whole whole() const;
  [[noreturn]] void mismatch(const char* wanted) const;
  void write(std::string& out) const;

  std::variant<std::monostate, bool, Number, std::string, Array, Object> value_;
};

// A short quotation in ASCII of a file's text, for an error message.
std::string excerpt(std::string_view text);

}  // namespace rsg::io
