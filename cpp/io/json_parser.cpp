// RFC 8259, without repeated keys or lone surrogates.
#include <charconv>

#include "io/json.hpp"

namespace rsg::io {

class Json::Parser {
 public:
  Parser(std::string_view text, int nesting) : text_(text), nesting_(nesting) {}

  Json whole() {
    Json result = value(0);
    skip_spaces();
    if (at_ < text_.size()) fail("text after the end");
    return result;
  }

 private:
  Json value(int depth) {
    skip_spaces();
    if (take("null")) return {};
    if (take("true")) return true;
    if (take("false")) return false;
    if (take("\"")) return string();
    if (take("[")) {
      Array entries;
      each_entry("]", depth, [&] { entries.push_back(value(depth + 1)); });
      return entries;
    }
    if (take("{")) {
      Object entries;
      each_entry("}", depth, [&] {
        expect("\"");
        std::string key = string();
        expect(":");
        if (!entries.emplace(std::move(key), value(depth + 1)).second) fail("a repeated key");
      });
      return entries;
    }
    return number();
  }

  template <class Read>
  void each_entry(std::string_view close, int depth, const Read& read) {
    if (depth == nesting_) refuse("lists and objects are nested more than ", nesting_, " deep");
    skip_spaces();
    if (take(close)) return;
    do {
      read();
      skip_spaces();
    } while (take(","));
    expect(close);
  }

  Json number() {
    const std::size_t start = at_;
    take("-");
    if (!take("0")) digits();
    if (take(".")) digits();
    if (take("e") || take("E")) {
      if (!take("+")) take("-");
      digits();
    }
    Json result;
    result.value_ = Number{std::string(text_.substr(start, at_ - start))};
    return result;
  }

  void digits() {
    if (!skip("0123456789")) fail("no value where one is needed");
  }

  // After the opening quote.
  std::string string() {
    std::string result;
    for (unsigned byte = next(); byte != '"'; byte = next()) {
      if (byte < 0x20) fail("a control character");
      append(byte == '\\' ? escaped() : byte < 0x80 ? byte : multibyte(byte), result);
    }
    return result;
  }

  unsigned escaped() {
    const auto letter = static_cast<char>(next());
    const std::size_t place = std::string_view(R"("\/bfnrt)").find(letter);
    if (place != std::string_view::npos)
      return static_cast<unsigned char>("\"\\/\b\f\n\r\t"[place]);
    if (letter != 'u') fail("an unknown escape");
    const unsigned first = hexadecimal();
    if (first / 0x400 != 0xD800 / 0x400 || !take("\\u")) return first;
    const unsigned second = hexadecimal();
    if (second / 0x400 != 0xDC00 / 0x400) fail("half of a surrogate pair");
    return 0x10000 + first % 0x400 * 0x400 + second % 0x400;
  }

  unsigned hexadecimal() {
    const std::string_view four = text_.substr(at_, 4);
    const char* const start = text_.data() + at_;
    unsigned code = 0;
    if (std::from_chars(start, start + four.size(), code, 16).ptr - start != 4)
      fail("a bad escape");
    at_ += 4;
    return code;
  }

  static unsigned following_bytes(unsigned code) {
    return code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  }

  unsigned multibyte(unsigned lead) {
    const unsigned following = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
    unsigned code = lead & (0x3FU >> following);
    bool valid = lead >= 0xC0 && lead < 0xF8;
    for (unsigned count = 0; count < following; ++count) {
      const unsigned byte = next();
      valid = valid && byte / 0x40 == 2;
      code = code * 0x40 + byte % 0x40;
    }
    if (!valid || following_bytes(code) != following) fail("text that is not UTF-8");
    return code;
  }

  void append(unsigned code, std::string& out) const {
    if (code > 0x10FFFF || code / 0x800 == 0xD800 / 0x800) fail("text that is not Unicode");
    unsigned following = following_bytes(code);
    out += static_cast<char>(following == 0 ? code : 0xFF80U >> following | code >> 6 * following);
    while (following-- > 0) out += static_cast<char>(0x80 | (code >> 6 * following) % 0x40);
  }

  unsigned next() {
    if (at_ == text_.size()) fail("an unfinished string");
    return static_cast<unsigned char>(text_[at_++]);
  }

  bool take(std::string_view word) {
    const bool found = text_.substr(at_).starts_with(word);
    if (found) at_ += word.size();
    return found;
  }

  void expect(std::string_view word) {
    skip_spaces();
    if (!take(word)) fail(text("no ", word, " where one is needed"));
  }

  bool skip(std::string_view characters) {
    const std::size_t start = at_;
    at_ = std::min(text_.find_first_not_of(characters, at_), text_.size());
    return at_ > start;
  }

  void skip_spaces() { skip(" \t\n\r"); }

  [[noreturn]] void fail(const std::string& what) const {
    refuse("the JSON has ", what, " at byte ", at_);
  }

  std::string_view text_;
  int nesting_;
  std::size_t at_ = 0;
};

Json Json::parse(std::string_view text, int nesting) { return Parser(text, nesting).whole(); }

}  // namespace rsg::io
